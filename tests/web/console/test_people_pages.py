import pytest

from tests.support.company import ok
from tests.support.policies import invoice_of
from tests.web.support import Visitor


def entry(company, ref):
    return ok(company.admin.get(f"/members/{ref}"))


def previews(company, text, section="members", **options):
    form = Visitor(company.admin).open("/admin/people/import")
    return form.press("Preview the import", files={"file": ("list.csv", text.encode())}, section=section, **options)


def test_people_are_found_by_words_role_and_status_a_page_at_a_time(company):
    company.hires(*(f"clerk{number:02}" for number in range(55)), roles=["clerk"])
    company.changes("olle", displayName="Olle Ångström", status="SUSPENDED")
    people = Visitor(company.audrey)

    def names(shown):
        return shown.texts("//tbody//strong")

    assert names(people.open("/admin/people", q="angstrom")) == ["Olle Ångström"]
    assert names(people.open("/admin/people", status="SUSPENDED")) == ["Olle Ångström"]
    first = people.open("/admin/people/roles").follow("clerk")
    assert names(first) + names(first.follow("Next page")) == [f"Clerk{number:02}" for number in range(55)]


def test_an_administrator_adds_a_member_with_a_role_and_a_limit(company):
    form = Visitor(company.admin, language="sv").open("/admin/people/new")
    assert form.press("Spara", ref="anna", subject="other", displayName="Not Anna").status == 422

    added = form.press("Spara", ref="nils/2", subject="nils", displayName="Nils", managerRef="bo", groups="a, b\nc")
    given = added.press("Ge rollen", roleKey="Reviewer", legalEntityRef="entity-se", last="2030-06-30")
    typed = {"maximumAmount.value": "25 000,50", "maximumAmount.currency": "sek"}
    saved = given.follow("Ny gräns").press("Spara", typed, costCenterRef="cc-410")

    nils = entry(company, "nils/2")
    assert (nils["managerRef"], nils["groups"], entry(company, "anna")["displayName"]) == ("bo", ["a, b", "c"], "Anna")
    assert [(each["roleKey"], each["validUntil"][:19]) for each in nils["roles"]] == [
        ("reviewer", "2030-06-30T22:00:00")
    ]
    (grant,) = ok(company.admin.get("/authority", memberRef="nils/2"))["items"]
    assert (grant["maximumAmount"], grant["costCenterRef"]) == ({"value": "25000.50", "currency": "SEK"}, "cc-410")
    saved.follow("Ändra gränsen").press("Spara", status="ENDED")
    assert ok(company.admin.get(f"/authority/{grant['ref']}")) == grant | {"status": "ENDED"}


def test_saving_a_form_untouched_changes_nothing(company):
    window = {"validFrom": "2026-01-01T10:30:00Z", "validUntil": "2099-01-01T10:30:00Z"}
    company.changes("sam", groups=["x"], **window)
    company.changes("anna", status="SUSPENDED")
    grant = {"ref": "g", "memberRef": "anna", "maximumAmount": {"value": "1234567.1250", "currency": "SEK"}}
    company.syncs(authority=[grant | window | {"documentType": "NOT_YET_DEFINED"}])
    before, admin = len(company.rows("directory_revisions")), Visitor(company.admin)

    assert admin.open(f"/admin/people/{company.sam.id}/edit").press("Save").notice
    assert admin.open("/admin/people/limits/edit", ref="g").press("Save").notice
    assert len(company.rows("directory_revisions")) == before


def test_a_page_left_open_does_not_undo_a_later_change(company):
    admin = Visitor(company.admin)
    person, form = (admin.open(f"/admin/people/{company.hanna.id}{to}") for to in ("", "/edit"))
    company.changes("hanna", clearances=[], roles=["auditor", "payroll-approver", "reviewer"])

    stale = form.press("Save", displayName="Hanna Berg")

    assert (stale.status, stale.filled("Save")[2]["displayName"]) == (412, ["Hanna Berg"])
    assert "Saved meanwhile" in stale.text
    assert person.press("Take away reviewer").press("Take away reviewer").notice
    assert (entry(company, "hanna")["roles"], entry(company, "hanna")["clearances"]) == (
        ["auditor", "payroll-approver"],
        [],
    )


def test_the_directory_s_own_rules_hold_and_point_at_the_field(company):
    own = Visitor(company.admin).open(f"/admin/people/{company.admin.id}")
    assert own.press("Take away tenant-admin").status == 409
    company.hires("second", roles=["tenant-admin"])

    assert own.press("Give the role", roleKey="override-operator").status == 403
    backwards = own.press("Give the role", roleKey="auditor", first="2030-02-01", last="2030-01-01")
    assert backwards.tree.xpath("//details[@open]//*[@aria-invalid]/@name") == ["last"]
    assert entry(company, "admin")["roles"] == ["tenant-admin"]


def test_an_import_changes_what_its_preview_showed_and_nothing_before(company):
    preview = previews(
        company, "Referens;Namn;Inloggning;Roller\nsam;Sam Ek;sam;submitter\nny;Ny;ny;reviewer\nbo;Bo;bo;reviewer"
    )

    assert "Rows read 3 New entries 1 Changed entries 1 Unchanged 1" in preview.text
    assert "Name Before: Sam After: Sam Ek" in preview.text
    assert entry(company, "sam")["displayName"] == "Sam"
    company.changes("bo", roles=["reviewer", "auditor"])
    stale = preview.press("Apply 2 changes")
    assert (stale.status, entry(company, "sam")["displayName"]) == (412, "Sam")
    assert (
        stale.press("Apply 3 changes").notice
        == stale.press("Apply 3 changes").notice
        == "Imported: 1 new and 2 changed."
    )
    assert entry(company, "ny")["roles"] == ["reviewer"]


def test_a_file_larger_than_a_form_s_field_survives_its_preview(company):
    rows = "".join(f"k{number},Centre {number},{'x' * 4000}\n" for number in range(600))

    preview = previews(company, f"ref,name,notes\n{rows}", "costCenters", ignoreUnknownColumns="true")

    assert "The first 200 of 600 are shown." in preview.text
    assert preview.press("Apply 600 changes").notice == "Imported: 600 new and 0 changed."


def test_a_faulty_sheet_names_its_cells(company):
    refused = previews(company, "ref,member,limit,currency\na,nobody,10,SEK\nb,anna,lots,SEK", "authority")

    assert refused.status == 422
    assert "Row 2, column B (member)" in refused.alert
    assert "Row 3, column C (limit)" in refused.alert
    assert "Choose a file" in refused.press("Preview the import").alert
    assert "are skipped: shoe" in previews(company, "ref,shoe\nsam,44", ignoreUnknownColumns="true").text


def test_offboarding_is_previewed_and_then_does_as_it_said(acme):
    moves, sticks = (
        acme.erp.submits(invoice_of("1.00 SEK")),
        acme.erp.submits(invoice_of("2.00 SEK") | {"ownerRef": "carl"}),
    )
    form = Visitor(acme.wanda).open(f"/admin/people/{acme.anna.id}").follow("Offboard…")
    assert form.press("Preview the impact", successorRef="wanda", reason="Retired.").status == 403

    preview = form.press("Preview the impact", successorRef="carl", reason="Retired.")

    assert "Tasks reassigned 1 Reviews blocked 1" in preview.text
    assert "Carl is a party to the document" in preview.text
    assert (moves.waiting_for, entry(acme, "anna")["status"]) == (["anna"], "ACTIVE")
    assert preview.press("Change the choices").filled("Preview the impact")[2]["reason"] == ["Retired."]
    done, twice = preview.press("Offboard Anna"), preview.press("Offboard Anna")
    assert "Anna is offboarded Tasks reassigned 1 Reviews blocked 1" in done.text == twice.text
    assert (moves.waiting_for, sticks.waiting_for, entry(acme, "anna")["status"]) == (["carl"], ["anna"], "ENDED")


@pytest.mark.parametrize(
    ("ref", "statuses"),
    [
        ("admin", [200, 200, 200, 403, 403, 403]),
        ("audrey", [200, 403, 403, 403, 200, 200]),
        ("wanda", [200, 403, 403, 200, 200, 200]),
        ("local", [403, 403, 403, 403, 200, 200]),
        ("anna", [403, 403, 403, 403, 403, 403]),
    ],
)
def test_each_role_opens_what_the_api_lets_it(company, ref, statuses):
    company.hires("local", roles=[{"roleKey": "workflow-admin", "legalEntityRef": "entity-de"}])
    visitor = Visitor(getattr(company, ref))
    paths = ["people", "people/new", "people/import", "people/offboarding", "attention", "waiting"]

    assert [visitor.open(f"/admin/{path}").status for path in paths] == statuses
    assert bool(visitor.open(f"/admin/people/{company.bo.id}").buttons) == (ref == "admin")
