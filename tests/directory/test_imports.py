import csv
import io
import re

import pytest

from tests.directory.asking import EXAMPLES, entry, faults, grant, listed, upload
from tests.formats.tables import saved, workbook
from tests.support.company import Company, ok, refusal

MEMBERS, CENTERS, AUTHORITY = (
    (EXAMPLES / f"{name}.csv").read_text("utf-8") for name in ("members", "cost-centers", "authority")
)
STOCKHOLM = {"timeZone": "Europe/Stockholm"}


@pytest.fixture(scope="module")
def imported(shared_deployment):
    company = Company(shared_deployment)
    for path, text in (("/members", MEMBERS), ("/cost-centers", CENTERS), ("/authority", AUTHORITY)):
        assert ok(upload(company, path, text, **STOCKHOLM))["created"] == text.count("\n") - 1
    return company


def preview(company, path, data, **options):
    return upload(company, path, data, dryRun="true", **options)


def changes(response):
    return {change["ref"]: change["after"] for change in ok(response)["changes"]}


def resaved(text, delimiter=",", header=str, cell=str):
    rows = list(csv.reader(io.StringIO(text)))
    csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(
        [map(header, rows[0]), *(map(cell, row) for row in rows[1:])]
    )
    return out.getvalue()


def test_the_examples_fill_the_directory(imported):
    renee = entry(imported, "/members", "renee")
    assert (renee["displayName"], renee["managerRef"], renee["employeeRef"]) == ("Renée Öst", "asa", "0103")
    assert [(role["roleKey"], role["legalEntityRef"]) for role in renee["roles"]] == [("reviewer", "entity-se")]
    assert entry(imported, "/cost-centers", "cc-520") == {
        "ref": "cc-520",
        "name": "Mässor och resor",
        "ownerRef": "renee",
        "parentRef": "cc-500",
        "status": "ACTIVE",
    }
    assert entry(imported, "/authority", "renee-claims") == grant(
        "renee-claims",
        "renee",
        "1250.50 EUR",
        legalEntityRef="entity-se",
        documentType="EXPENSE_CLAIM",
        costCenterRef="cc-520",
        validFrom="2026-07-19T22:00:00.000Z",
        validUntil="2030-06-30T22:00:00.000Z",
        status="ACTIVE",
    )


SWEDISH = "Referens;Inloggning;Namn;E-post;Chef;Anst.nr;Roller;Grupper;Behörigheter;Fr.o.m.;T.o.m.\n"
VARIANTS = {
    "windows": ("/members", resaved(MEMBERS, ";").encode("cp1252")),
    "byte-order mark": ("/members", MEMBERS.encode("utf-8-sig")),
    "unicode text": ("/members", resaved(MEMBERS, "\t").encode("utf-16")),
    "capital headers": ("/members", resaved(MEMBERS, header=str.upper)),
    "swedish headers": ("/members", SWEDISH + resaved(MEMBERS, ";").partition("\n")[2]),
    "title and blank rows": ("/members", "Staff list\n\n" + MEMBERS.replace("\n", "\n,,,,,,,,,,\n")),
    "padded cells": ("/members", resaved(MEMBERS, cell=lambda text: f" {text}\u00a0")),
    "lists with commas": ("/members", resaved(MEMBERS, cell=lambda text: text.replace("|", ", "))),
    "capitalised roles": ("/members", MEMBERS.replace("reviewer", "Reviewer").replace("PAYROLL", "Payroll")),
    "text workbook": ("/members", saved(workbook(*csv.reader(io.StringIO(MEMBERS))))),
    "decimal commas": ("/authority", resaved(AUTHORITY, ";").replace("000.00", " 000,00").replace(".50", ",5")),
    "day first": ("/authority", re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", AUTHORITY)),
    "far end date": ("/authority", AUTHORITY.replace("2026-01-01,", "2026-01-01,9999-12-31")),
    "codes as words": ("/authority", AUTHORITY.replace("SEK", "sek").replace("EXPENSE_CLAIM", "Expense claim")),
    "the example workbook": ("/authority", (EXAMPLES / "authority.xlsx").read_bytes()),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_same_as_the_clean_file(imported, name):
    path, data = VARIANTS[name]

    result = ok(preview(imported, path, data, **STOCKHOLM))

    assert (result["changes"], result["unchanged"]) == ([], {"/members": 4, "/authority": 3}[path])


def test_an_absent_column_keeps_its_values_and_an_empty_cell_clears_one(imported):
    result = preview(imported, "/members", "ref,name,status,manager,groups\njorgen,,,,\n")

    assert changes(result) == {"jorgen": {"managerRef": None, "groups": []}}
    assert changes(preview(imported, "/authority", "ref;belopp\nasa-se;7,5\n")) == {
        "asa-se": {"maximumAmount": {"value": "7.50", "currency": "SEK"}}
    }


def test_an_empty_limit_is_neither_unlimited_nor_unchanged(imported):
    assert faults(preview(imported, "/authority", "ref,limit\nasa-se,\n")) == {("/2/limit", "required")}


def test_a_role_that_has_a_window_keeps_it(company):
    company.changes("olle", roles=[{"roleKey": "auditor", "validUntil": "2040-01-01T00:00:00Z"}])

    assert changes(preview(company, "/members", "ref,roles\nolle,auditor\n")) == {}


def test_the_readers_problems_and_the_syncs_faults_come_together_and_nothing_is_stored(imported):
    before = listed(imported, "/authority")
    file = (
        "Limits 2027\n"
        "Ref;Attestant;Belopp;Valuta;Bolag;Till;Colour\n"
        "fine;asa;100;SEK;entity-se;;\n"
        "a;assa;many;SEK;entity-se;2027-02-30;\n"
        "\n"
        "b;asa;-5;kr;entity-se;;\n"
        "fine;asa;1,23456;SEK;entity-se;;\n"
        ";asa;5;;entity-se;;\n"
    )

    response = upload(imported, "/authority", file)

    assert faults(response) == {
        ("/2/Colour", "unknown-column"),
        ("/4/Attestant", "unknown-reference"),
        ("/4/Belopp", "invalid-number"),
        ("/4/Till", "invalid-date"),
        ("/6/Belopp", "negative-amount"),
        ("/6/Valuta", "invalid-currency"),
        ("/7/Ref", "duplicate"),
        ("/7/Belopp", "invalid-amount"),
        ("/8/Ref", "required"),
        ("/8/Valuta", "required"),
    }
    messages = [error["message"] for error in response.json()["errors"]]
    assert messages[1] == "Row 4, column B (Attestant): There is no member 'assa'. Did you mean 'asa'?"
    assert messages[0].endswith("set ignoreUnknownColumns=true.")
    assert len(messages) == 10
    assert listed(imported, "/authority") == before


def test_faults_of_members_name_their_cells(imported):
    file = "ref,name,chef,roller,status\nnew,New,,,\nasa,,tomas,,\nolle,,,auditor@nowhere,\nbo,,,,resting\n"

    assert faults(preview(imported, "/members", file)) == {
        ("/2/subject", "required"),
        ("/3/chef", "manager-cycle"),
        ("/4/roller", "unknown-reference"),
        ("/5/status", "literal-error"),
    }


@pytest.mark.parametrize(
    ("file", "code", "option", "expected"),
    [
        ("ref;limit\nasa-se;1,234", "ambiguous-number", {"decimalSeparator": ","}, "1.234"),
        ("ref;limit\nasa-se;1,234", "ambiguous-number", {"decimalSeparator": "."}, "1234.00"),
        ("ref;to\nasa-se;01/02/2031", "ambiguous-date", {"dateOrder": "DMY"}, "2031-02-01T23:00:00.000Z"),
        ("ref;to\nasa-se;01/02/2031", "ambiguous-date", {"dateOrder": "MDY"}, "2031-01-02T23:00:00.000Z"),
        ("ref;entity;to\nasa-se;;2031-02-01", "ambiguous-time-zone", {"timeZone": "Asia/Tokyo"}, "2031-02-01T15:00"),
    ],
)
def test_an_ambiguous_value_is_refused_until_an_option_settles_it(imported, file, code, option, expected):
    assert [found for _, found in faults(preview(imported, "/authority", file))] == [code]

    assert f"'{expected}" in str(changes(preview(imported, "/authority", file, **option)))


def test_dates_need_no_option_where_all_entities_share_a_zone(company):
    company.syncs(legalEntities=[{"ref": "entity-de", "status": "ENDED"}])

    # The clocks go forward on this day, so it has 23 hours.
    assert changes(upload(company, "/members", "ref,from,to\nolle,2031-03-30,2031-03-30\n")) == {
        "olle": {"validFrom": "2031-03-29T23:00:00.000Z", "validUntil": "2031-03-30T22:00:00.000Z"}
    }


def test_a_ref_that_a_spreadsheet_has_altered_makes_no_second_entry(imported):
    assert faults(preview(imported, "/cost-centers", "kod,namn\nCC-500,Sales\n")) == {("/2/kod", "ambiguous-ref")}
    assert faults(preview(imported, "/members", "ref,employee no\nasa,101\n")) == {("/2/employee no", "ambiguous-ref")}


def test_options_name_the_encoding_the_sheet_and_what_to_ignore(imported):
    czech = "ref,name\ncc-cz,Šťastný Řehoř\n".encode("cp1250")
    assert refusal(preview(imported, "/cost-centers", czech)) == (422, "unreadable-file")
    assert changes(preview(imported, "/cost-centers", czech, encoding="cp1250"))["cc-cz"]["name"] == "Šťastný Řehoř"

    book = workbook(["ref", "name"], ["old", "Old"])
    for row in (["ref", "name", "floor"], ["new", "New", 3]):
        (book["2027"] if "2027" in book else book.create_sheet("2027")).append(row)
    assert "sheet option" in preview(imported, "/cost-centers", saved(book)).json()["detail"]
    result = ok(preview(imported, "/cost-centers", saved(book), sheet="2027", ignoreUnknownColumns="true"))
    assert (result["changes"][0]["ref"], result["sheet"], result["ignoredColumns"]) == ("new", "2027", ["floor"])


def test_a_file_without_a_table_is_refused_with_the_cause(imported):
    assert refusal(upload(imported, "/members", b"")) == (422, "empty-file")
    assert refusal(upload(imported, "/members", "ref,name\n")) == (422, "empty-file")
    assert refusal(upload(imported, "/members", b"%PDF-1.7\n")) == (422, "unsupported-format")
    assert faults(upload(imported, "/members", "name,email\nA,a@b\n")) == {("/1/ref", "missing-column")}


def test_the_role_is_checked_before_the_file_is_read(imported):
    for path in ("/members", "/cost-centers", "/authority", "/exchange-rates"):
        assert refusal(upload(imported, path, b"%PDF-1.7\n", by="wanda")) == (403, "missing-role")


def test_a_file_is_held_to_the_rules_for_administrators(company):
    assert refusal(upload(company, "/members", "ref,roles\nadmin,\n")) == (409, "last-admin")

    company.hires("ada", roles=["tenant-admin"])
    file = "ref,member,limit,currency\na,anna,5,SEK\nb,admin,5,SEK\n"
    assert faults(upload(company, "/authority", file), 403) == {("/3", "self-grant")}


def test_an_import_that_took_its_authors_role_is_still_replayed(company):
    def hands_over():
        return company.admin.post("/members/import", content=b"ref,roles\nadmin,\nolle,tenant-admin\n", key="once")

    assert ok(hands_over()) == ok(hands_over())
    assert refusal(company.admin.get("/members")) == (403, "missing-role")


def test_a_retried_import_replays_its_answer(company):
    def send(text):
        return company.admin.post("/cost-centers/import", content=text, key="once")

    first, again = send(b"ref\ncc-1\n"), send(b"ref\ncc-1\n")

    assert (ok(again), again.headers["Idempotent-Replayed"]) == (ok(first), "true")
    assert refusal(send(b"ref\ncc-2\n")) == (409, "idempotency-key-reused")
