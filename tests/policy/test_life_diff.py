from app.policy.rules.diff import differences
from tests.support.company import ok, pointers, refusal
from tests.support.life import path_of
from tests.support.policies import above, member, step, template

A, B, C = step("a", "anna"), step("b", "bo"), step("c", "carl")


def diff(before, after):
    return [
        (each.kind, each.step_key or each.rule_key, each.before_pointer, each.after_pointer, each.before, each.after)
        for each in differences(before, after)
    ]


def test_inserting_a_step_changes_only_that_step():
    assert diff(template(B, C), template(A, B, C)) == [("ADDED", "a", None, "/steps/0", None, A)]


def test_a_change_is_found_in_a_step_that_has_shifted():
    before = template(A, step("b", "bo", includeWhen=above("10000.00 SEK")))
    after = template(step("b", "bo", includeWhen=above("5000.00 SEK")))

    assert diff(before, after) == [
        ("REMOVED", "a", "/steps/0", None, A, None),
        ("CHANGED", "b", "/steps/1/includeWhen/value", "/steps/0/includeWhen/value", "10000.00", "5000.00"),
    ]


def test_moving_one_step_is_one_move():
    assert diff(template(A, B, C), template(B, C, A)) == [("MOVED", "a", "/steps/0", "/steps/2", 1, 3)]


def test_rules_are_paired_by_key():
    before = template(A, rules=[{"key": "small", "priority": 1}, {"key": "large", "priority": 2}])
    after = template(A, rules=[{"key": "large", "priority": 3}])

    assert diff(before, after) == [
        ("REMOVED", "small", "/rules/0", None, {"key": "small", "priority": 1}, None),
        ("CHANGED", "large", "/rules/1/priority", "/rules/0/priority", 2, 3),
    ]


def test_entries_without_keys_are_paired_by_likeness():
    before, after = template(step("a", "bo", "carl")), template(step("a", "anna", "bo", "carl"))

    assert diff(before, after) == [("ADDED", "a", None, "/steps/0/assignees/0", None, member("anna"))]


def test_writing_out_a_default_is_no_difference_and_leaving_it_shows_what_it_was():
    at = "/steps/0/separation/denySubmitter"

    assert diff(template(A), template(A | {"separation": {"denySubmitter": True}})) == []
    assert diff(template(A), template(A | {"separation": {"denySubmitter": False}})) == [
        ("CHANGED", "a", at, at, True, False)
    ]


def test_true_and_one_differ():
    def testing(value):
        return template(A, matching={"field": "attributes.x", "operator": "EQ", "value": value})

    assert [each[0] for each in diff(testing(1), testing(True))] == ["CHANGED"]


def test_a_version_is_compared_with_the_live_one_unless_another_is_named(company):
    def compared(version, **query):
        body = ok(company.paula.get(f"{path_of(version)}/diff", **query))
        return body["againstVersionNo"], [(each["kind"], each["afterPointer"]) for each in body["differences"]]

    first = company.drafts_template(template(A))
    against, found = compared(first)
    assert (against, set(found)) == (None, {("ADDED", f"/{name}") for name in template(A)})

    ok(company.tries_to_publish(first))
    company.drafts_template(template(A, B))
    third = company.drafts_template(template(A, B, C))

    assert compared(third) == (1, [("ADDED", "/steps/1"), ("ADDED", "/steps/2")])
    assert compared(third, against=2) == (2, [("ADDED", "/steps/2")])
    assert pointers(company.paula.get(f"{path_of(third)}/diff", against=9)) == {"/against"}
    assert refusal(company.anna.get(f"{path_of(third)}/diff")) == (403, "missing-role")
