from functools import partial

import psycopg
import pytest

from tests.support.company import ok, pointers, refusal
from tests.support.life import command, fresh, path_of, recorded, tries_to_edit
from tests.support.policies import invoice_of, step, template
from tests.support.races import race, table_lock


def asking(approver, **more):
    return template(step("review", approver), **more)


def who_is_asked(company, entity="entity-se"):
    return company.erp.submits(invoice_of("100.00 SEK", legalEntityRef=entity)).waiting_for


def drafted_by(person, definition):
    return ok(person.post("/templates", {"definition": definition, "changeNote": "Mine."}), 201)


def names_fallback(company, key):
    action = {"noMatchAction": "USE_FALLBACK_TEMPLATE", "fallbackTemplateKey": key}
    return company.petra.put(
        "/selection-policies/SUPPLIER_INVOICE", action if key else {"noMatchAction": "BLOCK_SUBMISSION"}
    )


def test_a_draft_routes_nothing_until_it_is_published(company):
    draft = company.drafts_template(asking("anna"))
    assert refusal(company.erp.tries_to_submit(invoice_of("100.00 SEK"))) == (422, "no-matching-rule")

    edited = ok(tries_to_edit(company.paula, draft, asking("bo")))
    assert refusal(company.tries_to_publish(draft)) == (412, "stale-version")
    ok(company.tries_to_publish(edited))

    assert who_is_asked(company) == ["bo"]


def test_each_act_needs_its_role_and_a_draft_its_change_note(company):
    draft = company.drafts_template(asking("anna"))

    assert refusal(command(company.paula, draft, "publish")) == (403, "missing-role")
    assert refusal(tries_to_edit(company.admin, draft, asking("bo"))) == (403, "missing-role")
    assert refusal(company.anna.get(path_of(draft))) == (403, "missing-role")
    assert pointers(company.paula.post("/templates", {"definition": asking("bo"), "changeNote": " "})) == {
        "/changeNote"
    }
    ok(company.tries_to_publish(draft))
    assert refusal(command(company.paula, draft, "retire", reason="Mine.")) == (403, "missing-role")
    assert refusal(command(company.paula, draft, "rollback", changeNote="Mine.")) == (403, "missing-role")


def test_whoever_changed_the_content_last_cannot_review_or_publish_it(company):
    (pelle,) = company.hires("pelle", roles=["policy-publisher"])
    draft = company.drafts_template(asking("anna"))
    ok(tries_to_edit(company.petra, draft, asking("bo")))
    # Saving it as it is does not make it someone else's work.
    ok(tries_to_edit(company.paula, draft, asking("bo")))

    assert refusal(command(company.petra, draft, "reviews", verdict="APPROVED")) == (403, "second-person-required")
    assert refusal(command(company.petra, draft, "publish")) == (403, "second-person-required")
    published = ok(command(pelle, draft, "publish"))

    assert (published["editedByRef"], published["publishedByRef"]) == ("petra", "pelle")
    assert recorded(company, "TEMPLATE_PUBLISHED")[0]["secondPerson"] is True


def test_a_setting_lifts_the_second_person_on_the_record(company):
    own = drafted_by(company.petra, asking("anna"))
    company.syncs(settings={"requireSecondPublisher": False})

    ok(company.tries_to_publish(own))

    assert recorded(company, "SETTINGS_CHANGED")[-1]["after"]["requireSecondPublisher"] is False
    assert recorded(company, "TEMPLATE_PUBLISHED")[0]["secondPerson"] is False


def test_rolling_back_is_no_way_to_publish_ones_own_work(company):
    company.syncs(settings={"requireSecondPublisher": False})
    own = ok(company.tries_to_publish(drafted_by(company.petra, asking("anna"))))
    company.syncs(settings={"requireSecondPublisher": True})
    company.publishes(asking("bo"))

    assert refusal(command(company.petra, own, "rollback", changeNote="Back.")) == (403, "second-person-required")


def test_a_request_for_changes_stops_publication_until_the_draft_is_edited(company):
    draft = company.drafts_template(asking("anna"))
    assert pointers(command(company.petra, draft, "reviews", verdict="CHANGES_REQUESTED")) == {"/comment"}
    ok(command(company.petra, draft, "reviews", verdict="CHANGES_REQUESTED", comment="Ask Bo."), 201)
    assert refusal(command(company.petra, draft, "publish")) == (409, "changes-requested")

    ok(tries_to_edit(company.paula, draft, asking("bo")))

    assert [review["outdated"] for review in ok(command(company.petra, draft, "publish"))["reviews"]] == [True]


def test_a_published_version_never_changes(company):
    published = company.publishes(asking("anna"))

    assert refusal(tries_to_edit(company.paula, published, asking("bo"))) == (409, "not-a-draft")
    assert refusal(command(company.petra, published, "publish")) == (409, "already-published")
    with pytest.raises(psycopg.errors.IntegrityError):
        company.deployment.sql(
            "update workflow_template_versions set source_json = '{}' where tenant_id = %s", company.id
        )
    assert fresh(company, published)["definition"] == asking("anna")


def test_a_bad_edit_leaves_the_draft_and_the_live_version_as_they_were(company):
    company.publishes(asking("anna"))
    draft = company.drafts_template(asking("bo"))

    bad = template(step("review", "bo", mode="MOST"), step("review", "bo"))
    assert pointers(tries_to_edit(company.paula, draft, bad)) == {"/definition/steps/0/mode", "/definition/steps/1/key"}
    assert pointers(tries_to_edit(company.paula, draft, asking("bo", key="other"))) == {"/definition/templateKey"}

    assert fresh(company, draft)["etag"] == draft["etag"]
    assert who_is_asked(company) == ["anna"]


def test_one_transaction_closes_a_window_and_opens_the_next(company):
    first = company.publishes(asking("anna"))
    second = company.publishes(asking("bo"))

    replaced = fresh(company, first)
    assert (replaced["status"], replaced["effectiveUntil"]) == ("RETIRED", second["effectiveFrom"])
    closed, opened = company.deployment.sql(
        "select xmin::text as writer, * from workflow_template_windows where tenant_id = %s order by effective_until",
        company.id,
    )
    assert (closed.writer, closed.effective_until) == (opened.writer, opened.effective_from)


def test_an_open_run_keeps_its_plan_through_publication_and_retirement(company):
    company.publishes(template(step("one", "anna"), step("two", "bo")))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    before = invoice.workflow

    ok(command(company.petra, company.publishes(asking("carl")), "retire", reason="Not needed."))

    assert invoice.workflow == before
    assert refusal(company.erp.tries_to_submit(invoice_of("100.00 SEK"))) == (422, "no-matching-rule")
    company.anna.approves(invoice)
    company.bo.approves(invoice)
    assert invoice.state == "APPROVED"


@pytest.mark.parametrize("newer_first", [True, False])
def test_of_two_concurrent_publications_the_newer_version_ends_up_live(company, newer_first):
    drafts = [company.drafts_template(asking(approver)) for approver in ("anna", "bo")]
    requests = [partial(company.tries_to_publish, draft) for draft in (drafts[::-1] if newer_first else drafts)]

    first, second = race(company.deployment, table_lock("workflow_template_windows"), *requests, in_order=True)

    ok(first)
    assert second.json().get("code") == ("outdated-version" if newer_first else None)
    assert len(company.rows("workflow_template_windows", "effective_until is null")) == 1
    assert who_is_asked(company) == ["bo"]


def test_a_publication_that_races_an_edit_never_publishes_unseen_content(company):
    draft = company.drafts_template(asking("anna"))
    body = {"definition": asking("bo"), "changeNote": "Bo instead."}

    edit, publication = race(
        company.deployment,
        table_lock("workflow_template_versions"),
        partial(company.paula.put, path_of(draft), body, etag=draft["etag"]),
        partial(company.tries_to_publish, draft),
        in_order=True,
    )

    ok(edit)
    assert refusal(publication) == (412, "stale-version")


def test_concurrent_drafts_get_numbers_of_their_own(company):
    drafting = partial(company.drafts_template, asking("anna"))

    drafts = race(company.deployment, table_lock("workflow_templates"), drafting, drafting, drafting)

    assert sorted(draft["versionNo"] for draft in drafts) == [1, 2, 3]


def test_a_version_goes_live_for_chosen_entities_first_and_then_for_all(company):
    general = company.publishes(asking("anna"))
    pilot = company.drafts_template(asking("bo"))
    assert pointers(company.tries_to_publish(pilot, legalEntityRefs=["entity-dk"])) == {"/legalEntityRefs/0"}

    assert ok(company.tries_to_publish(pilot, legalEntityRefs=["entity-de"]))["liveForLegalEntityRefs"] == ["entity-de"]
    assert (who_is_asked(company), who_is_asked(company, "entity-de")) == (["anna"], ["bo"])
    assert fresh(company, general)["status"] == "PUBLISHED"

    widened = ok(command(company.petra, pilot, "publish"))
    assert (widened["status"], widened["liveEverywhere"], widened["liveForLegalEntityRefs"]) == ("PUBLISHED", True, [])
    assert (who_is_asked(company), who_is_asked(company, "entity-de")) == (["bo"], ["bo"])
    assert fresh(company, general)["status"] == "RETIRED"


def test_retiring_a_pilot_gives_its_entities_back_to_the_general_version(company):
    company.publishes(asking("anna"))
    pilot = company.publishes(asking("bo"), legalEntityRefs=["entity-de"])

    ok(command(company.petra, pilot, "retire", reason="It did not work out."))

    assert who_is_asked(company, "entity-de") == ["anna"]


def test_a_pilot_that_loses_an_entity_gets_a_new_tag(company):
    both = company.publishes(asking("anna"), legalEntityRefs=["entity-se", "entity-de"])
    company.publishes(asking("bo"), legalEntityRefs=["entity-de"])

    assert fresh(company, both)["liveForLegalEntityRefs"] == ["entity-se"]
    stale = company.petra.post(f"{path_of(both)}/retire", {"reason": "Done."}, etag=both["etag"])
    assert refusal(stale) == (412, "stale-version")


def test_rolling_back_publishes_the_old_content_as_the_next_version(company):
    first = company.publishes(asking("anna"))
    assert refusal(command(company.petra, first, "rollback", changeNote="Back.")) == (409, "already-published")
    second = company.publishes(asking("bo"))

    third = ok(command(company.petra, first, "rollback", changeNote="Bo is away."), 201)

    assert (third["versionNo"], third["configSha256"], third["changeNote"]) == (3, first["configSha256"], "Bo is away.")
    assert [fresh(company, each)["status"] for each in (first, second, third)] == ["RETIRED", "RETIRED", "PUBLISHED"]
    assert recorded(company, "TEMPLATE_PUBLISHED")[-1]["restoresVersionNo"] == 1
    assert who_is_asked(company) == ["anna"]


def test_a_discarded_draft_can_never_go_live(company):
    draft = company.drafts_template(asking("anna"))
    ok(command(company.paula, draft, "retire", reason="A bad idea."))

    assert refusal(command(company.petra, draft, "publish")) == (409, "already-retired")
    assert refusal(command(company.petra, draft, "rollback", changeNote="Back.")) == (409, "never-published")


def test_a_fallback_stays_live_while_it_is_named(company):
    unmatched = asking("anna", key="rest", rules=[])
    assert pointers(names_fallback(company, "rest")) == {"/fallbackTemplateKey"}
    company.publishes(unmatched)
    ok(names_fallback(company, "rest"))

    newer = company.publishes(asking("bo", key="rest", rules=[]))
    assert who_is_asked(company) == ["bo"]
    assert refusal(command(company.petra, newer, "retire", reason="Done.")) == (409, "template-is-fallback")
    for_receipts = company.drafts_template(unmatched | {"documentTypes": ["RECEIPT"]})
    for entities in ({}, {"legalEntityRefs": ["entity-de"]}):
        assert refusal(company.tries_to_publish(for_receipts, **entities)) == (409, "template-is-fallback")

    ok(names_fallback(company, None))
    ok(command(company.petra, newer, "retire", reason="Done."))


def test_a_template_is_not_named_as_fallback_while_it_is_being_retired(company):
    published = company.publishes(asking("anna"))

    retirement, naming = race(
        company.deployment,
        table_lock("workflow_template_windows"),
        partial(command, company.petra, published, "retire", reason="Done."),
        partial(names_fallback, company, "policy"),
        in_order=True,
    )

    ok(retirement)
    assert pointers(naming) == {"/fallbackTemplateKey"}
