import pytest

from tests.support.compiling import NOW, Desk, grant, line, rate, reviewers
from tests.support.policies import claim_of, group, invoice_of, member, money, owner, payslip_of, role, step, template

INVOICE = invoice_of("100 SEK")
MANAGER, CHAIN, PARENT = ({"selector": name} for name in ("MANAGER", "MANAGER_CHAIN", "PARENT_COST_CENTER_OWNER"))
FINANCE = role("finance-approver")


def desk_with(*steps, **directory):
    return Desk(template(*steps, types=["SUPPLIER_INVOICE", "EXPENSE_CLAIM", "PAYSLIP"]), **directory)


def dropped(planned):
    return {each.member_ref: each.reason for each in planned.dropped}


@pytest.mark.parametrize(
    ("selector", "body", "people"),
    [
        (member("carl"), INVOICE, ["carl"]),
        (FINANCE, INVOICE, ["fia", "filip"]),
        (group("budget-owners"), INVOICE, ["bo"]),
        (MANAGER, INVOICE, ["anna"]),
        (MANAGER, claim_of("1 SEK", employee="carl"), ["bo"]),
        (owner(), INVOICE, ["anna"]),
        (owner(), invoice_of("1 SEK", lines=[line("1", "cc-420")]), ["carl"]),
        (PARENT, INVOICE, ["bo"]),
    ],
)
def test_each_selector_finds_its_people(selector, body, people):
    assert desk_with(step("s", selector)).asks(body, by="sam") == {"s": people}


@pytest.mark.parametrize(
    ("selector", "center", "cause"),
    [
        (member("nobody"), "cc-410", "MEMBERSHIP nobody: there is no such member"),
        (member("olle"), "cc-410", "MEMBERSHIP olle: olle lacks the role reviewer"),
        (member("erp"), "cc-410", "erp is a service account"),
        (role("cfo"), "cc-410", "ROLE cfo: nobody holds the role in entity-se"),
        (group("board"), "cc-410", "GROUP board: the group has no members"),
        (MANAGER, "cc-410", "MANAGER: erp has no manager"),
        (CHAIN, "cc-410", "MANAGER_CHAIN: erp has no manager"),
        (owner(), "cc-490", "COST_CENTER_OWNER for cc-490: it has no owner"),
        (owner(), None, "has no cost centre"),
        (PARENT, "cc-400", "no cost centre above it has an owner"),
        (FINANCE | {"maximumAmount": money("99.99 SEK")}, "cc-410", "the amount is above its limit of 99.99 SEK"),
    ],
)
def test_an_empty_required_selector_refuses_and_names_the_step_and_the_cause(selector, center, cause):
    refusal = desk_with(step("check", "bo", selector)).refuses(invoice_of("100 SEK", costCenterRef=center))
    assert refusal.code == "no-eligible-approver"
    assert refusal.detail.startswith("The step check cannot be approved: ")
    assert cause in refusal.detail


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"status": "SUSPENDED"}, "INACTIVE"),
        ({"validUntil": NOW}, "INACTIVE"),
        ({"roles": ["finance-approver"]}, "NOT_REVIEWER"),
        ({"roles": ["finance-approver", {"roleKey": "reviewer", "legalEntityRef": "entity-de"}]}, "NOT_REVIEWER"),
    ],
)
def test_whoever_is_left_out_is_recorded_with_the_reason(change, reason):
    (planned,) = desk_with(step("s", FINANCE), members=[{"ref": "fia", **change}]).compiles(INVOICE).steps
    assert ([task.member_ref for task in planned.tasks], dropped(planned)) == (["filip"], {"fia": reason})


def test_a_role_can_be_limited_to_a_legal_entity():
    roles = ["reviewer", {"roleKey": "finance-approver", "legalEntityRef": "entity-de"}]
    desk = desk_with(step("s", FINANCE), members=[{"ref": "fia", "roles": roles}])
    assert desk.asks(INVOICE) == {"s": ["filip"]}
    assert desk.asks(invoice_of("1 EUR", legalEntityRef="entity-de")) == {"s": ["fia", "filip"]}


def test_a_payslip_goes_only_to_people_with_the_clearance():
    (planned,) = desk_with(step("s", role("reviewer"))).compiles(payslip_of("1 SEK")).steps
    assert [task.member_ref for task in planned.tasks] == ["hanna"]
    assert set(dropped(planned).values()) == {"NO_CLEARANCE"}


def test_fallbacks_are_tried_in_order_and_each_has_its_own_limit():
    fallbacks = [member("bo", maximumAmount=money("1000 SEK")), member("cecilia")]
    desk = desk_with(step("s", owner(maximumAmount=money("100 SEK"), fallbacks=fallbacks)))
    asked = [desk.asks(invoice_of(f"{amount} SEK"))["s"] for amount in ("100", "100.01", "1000.01")]
    assert asked == [["anna"], ["bo"], ["cecilia"]]

    (planned,) = desk.compiles(invoice_of("5000 SEK")).steps
    assert planned.tasks[0].basis.fallback_for == "COST_CENTER_OWNER"
    assert dropped(planned) == {"anna": "OVER_LIMIT", "bo": "OVER_LIMIT"}


def test_the_parent_owner_is_the_nearest_one_who_may_approve():
    centers = [{"ref": "cc-100", "ownerRef": "cecilia"}, {"ref": "cc-400", "parentRef": "cc-100"}]
    desk = desk_with(step("s", PARENT), costCenters=centers)
    assert (desk.asks(INVOICE), desk.asks(INVOICE, by="bo")) == ({"s": ["bo"]}, {"s": ["cecilia"]})


LADDER = [grant("anna", "1000 SEK"), grant("cecilia", "50000 SEK")]


@pytest.mark.parametrize(
    ("mode", "amount", "people"),
    [
        ("SEQUENTIAL_ONE", "1000", ["anna"]),
        ("SEQUENTIAL_ONE", "1000.01", ["cecilia"]),
        ("ALL_OF", "1000", ["anna"]),
        ("ALL_OF", "50000", ["anna", "bo", "cecilia"]),
    ],
)
def test_a_manager_chain_climbs_until_someones_authority_covers_the_amount(mode, amount, people):
    desk = desk_with(step("s", CHAIN, mode=mode), authority=LADDER)
    assert desk.asks(claim_of(f"{amount} SEK")) == {"s": people}
    assert "cecilia has no authority that covers the amount" in desk.refuses(claim_of("50000.01 SEK")).detail


def test_a_manager_chain_passes_over_a_manager_who_submitted():
    desk = desk_with(step("s", CHAIN, mode="ALL_OF"), authority=LADDER)
    assert desk.asks(claim_of("1 SEK"), by="anna") == {"s": ["bo", "cecilia"]}


@pytest.mark.parametrize(
    ("amount", "scope", "covers"),
    [
        ("100 SEK", {}, True),
        ("99.9999 SEK", {}, False),
        ("10 EUR", {}, True),
        ("9.99 EUR", {}, False),
        ("100 SEK", {"validFrom": NOW}, True),
        ("100 SEK", {"validFrom": "2026-12-16T10:00:00.001Z"}, False),
        ("100 SEK", {"validUntil": NOW}, False),
        ("100 SEK", {"status": "ENDED"}, False),
        ("100 SEK", {"legalEntityRef": "entity-se", "documentType": "SUPPLIER_INVOICE"}, True),
        ("100 SEK", {"legalEntityRef": "entity-de"}, False),
        ("100 SEK", {"documentType": "RECEIPT"}, False),
        ("100 SEK", {"costCenterRef": "cc-400"}, True),
        ("100 SEK", {"costCenterRef": "cc-420"}, False),
    ],
)
@pytest.mark.parametrize(
    "asked", [step("s", FINANCE, requireAuthority=True), step("s", FINANCE | {"requireAuthority": True})]
)
def test_authority_needs_a_grant_that_fits_the_document(asked, amount, scope, covers):
    authority = [grant("fia", amount, **scope), grant("filip", "100 SEK")]
    desk = desk_with(asked, authority=authority, exchangeRates=[rate("EUR/SEK", "10")])
    assert desk.asks(INVOICE) == {"s": ["fia", "filip"] if covers else ["filip"]}


def test_a_fallback_is_no_way_around_required_authority():
    desk = desk_with(step("s", member("anna", requireAuthority=True, fallbacks=[member("bo")])))
    assert "bo has no authority" in desk.refuses(INVOICE).detail


SPLIT = invoice_of("1000 SEK", lines=[line("500"), line("200", "cc-420"), line("-50", "cc-410")])


@pytest.mark.parametrize("mode", ["SEQUENTIAL_ONE", "ANY_OF", "ALL_OF"])
def test_a_split_document_needs_every_owner_and_shows_each_their_share(mode):
    (planned,) = desk_with(step("s", owner(), mode=mode)).compiles(SPLIT).steps
    assert [(task.member_ref, task.basis.essential, str(task.shares[0].amounts[0])) for task in planned.tasks] == [
        ("anna", True, "450 SEK"),
        ("carl", True, "200 SEK"),
    ]


def test_each_cost_centre_has_the_fallbacks_to_itself():
    (planned,) = desk_with(step("s", owner(fallbacks=[PARENT]))).compiles(SPLIT, by="anna").steps
    assert {task.member_ref: task.shares[0].cost_center_ref for task in planned.tasks} == {
        "bo": "cc-410",
        "carl": "cc-420",
    }


def test_an_owner_of_two_cost_centres_gets_one_task_with_both_shares():
    desk = desk_with(step("s", owner()), costCenters=[{"ref": "cc-420", "ownerRef": "anna"}])
    (task,) = desk.compiles(SPLIT).steps[0].tasks
    assert [share.cost_center_ref for share in task.shares] == ["cc-410", "cc-420"]


def test_a_line_without_any_cost_centre_is_not_left_unreviewed():
    body = invoice_of("2 SEK", costCenterRef=None, lines=[line("1", "cc-410"), line("1")])
    assert desk_with(step("s", owner())).refuses(body).code == "no-eligible-approver"
    assert desk_with(step("s", owner(fallbacks=[member("bo")]))).asks(body) == {"s": ["anna", "bo"]}


def test_a_grant_for_one_cost_centre_serves_its_owner_but_not_a_whole_split_document():
    authority = [grant("anna", "1000 SEK", costCenterRef="cc-410"), grant("carl", "1000 SEK", costCenterRef="cc-420")]
    assert desk_with(step("s", owner(), requireAuthority=True), authority=authority).asks(SPLIT)
    refusal = desk_with(step("s", "anna", requireAuthority=True), authority=authority).refuses(SPLIT)
    assert "anna has no authority" in refusal.detail


@pytest.mark.parametrize(
    ("mode", "needed"), [({"mode": "ANY_OF"}, 1), ({"mode": "ALL_OF"}, 3), ({"mode": "QUORUM", "quorum": 2}, 2)]
)
def test_a_mode_counts_required_people_once_and_advisers_not_at_all(mode, needed):
    asked = step("s", member("fia", required=False), FINANCE, "filip", "bo", member("carl", required=False), **mode)
    (planned,) = desk_with(asked).compiles(INVOICE).steps
    assert planned.approvals_needed == needed
    assert [(task.member_ref, task.required) for task in planned.tasks] == [
        ("fia", True),
        ("filip", True),
        ("bo", True),
        ("carl", False),
    ]


def test_an_empty_optional_selector_is_noted_and_does_not_refuse():
    (planned,) = desk_with(step("s", "bo", group("legal", required=False))).compiles(INVOICE).steps
    assert planned.notes == ("GROUP legal: the group has no members",)


def test_a_quorum_is_never_lowered_to_the_people_who_are_left():
    desk = desk_with(step("s", FINANCE, member("bo", required=False), mode="QUORUM", quorum=2))
    assert "it needs 2 people and only 1 may approve" in desk.refuses(INVOICE, by="fia").detail


def test_a_step_for_one_person_refuses_several():
    desk = desk_with(step("s", FINANCE, mode="SEQUENTIAL_ONE"))
    assert desk.refuses(INVOICE).code == "ambiguous-approver"
    assert desk.asks(INVOICE, by="fia") == {"s": ["filip"]}


def test_a_step_for_one_person_refuses_several_for_one_cost_centre():
    refusal = desk_with(step("s", owner(fallbacks=[FINANCE]), mode="SEQUENTIAL_ONE")).refuses(SPLIT, by="carl")
    assert refusal.code == "ambiguous-approver"
    assert "found 2 for cc-420" in refusal.detail


def test_a_run_has_at_most_500_tasks_over_its_50_steps():
    steps = [step(f"s{number}", group("crowd")) for number in range(50)]
    assert sum(map(len, desk_with(*steps, members=reviewers(10, "crowd")).asks(INVOICE).values())) == 500
    steps[-1]["assignees"].append(member("bo"))
    assert desk_with(*steps, members=reviewers(10, "crowd")).refuses(INVOICE).code == "too-many-tasks"
