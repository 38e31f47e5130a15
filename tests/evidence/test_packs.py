"""A pack as untrusted input: any change to it fails, with the cause."""

import json
import random
import struct
import uuid
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from lxml import html

from app.audit import notes, sequencing
from app.audit.notes import Signer, VerifierKey
from app.kernel.canonical import canonical, labelled, sha256
from app.records.evidence.pack import layout
from tests.attachments.files import comments_on, uploads
from tests.support.company import Company, ok
from tests.support.evidence import faults_in, key_of, members_of, pack_of, story_of, verdict_on, zipped
from tests.support.policies import invoice_of

KEPT = Path(__file__).parent / "kept"
HOSTILE = '<script>alert("x")</script>'


@pytest.fixture(scope="module")
def made(firm):
    invoice = firm.sam.drafts(invoice_of("400.00 SEK", projectRef="plain", displayRef=HOSTILE))
    uploads(firm.sam, invoice, b"<html><script>1</script>", f"../{HOSTILE}.html")
    ok(invoice.tries_to_submit(), 201)
    firm.anna.approves(invoice, comment=HOSTILE)
    uploads(firm.fia, comments_on(firm.fia, invoice))
    firm.fia.approves(invoice)
    pack = pack_of(invoice)
    with firm.deployment.database() as db:
        signer = sequencing.catch_up(db, uuid.UUID(firm.id)).signer
    made = SimpleNamespace(invoice=invoice, pack=pack, members=members_of(pack), key=key_of(firm), signer=signer)
    assert faults_in(zipped(made.members), made.key) == []
    return made


def test_a_pack_holds_every_kind_of_member(made):
    folders = {name.partition("/")[0] for name in made.members}

    assert folders == {
        *("manifest.json", "manifest.sig", "checkpoint.txt", "entries.jsonl", "index.html"),
        *("facts", "versions", "snapshots", "decisions", "comments", "policies", "files"),
    }


def test_changing_a_byte_of_any_member_fails(made):
    for name, content in made.members.items():
        whole = name == layout.SIGNATURE
        for at in range(len(content)) if whole else (0, len(content) // 2, len(content) - 1):
            changed = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]

            (fault,) = faults_in(zipped(made.members | {name: changed}), made.key)

            assert name in fault
        assert faults_in(zipped(made.members | {name: content + b"\n"}), made.key)


def test_removing_any_member_fails(made):
    for name in made.members:
        (fault,) = faults_in(
            zipped({each: content for each, content in made.members.items() if each != name}), made.key
        )

        assert name in fault


@pytest.mark.parametrize("name", ["notes.txt", f"decisions/{uuid.UUID(int=1)}.json", "files/more.pdf"])
def test_adding_a_member_fails(made, name):
    assert faults_in(zipped(made.members | {name: b""}), made.key) == [
        f"[member-added] The member {name} was added: the signed manifest does not list it."
    ]


def test_another_key_fails_and_one_right_key_among_several_is_enough(made, deployment):
    same_name, other_tenants = Signer(made.key.name, bytes(32)), key_of(Company(deployment))
    cosigned = made.members[layout.SIGNATURE] + same_name.signature_line("text\n").encode()

    for key in (same_name.key, other_tenants):
        assert "is not signed by a trusted key" in faults_in(made.pack, key)[0]
    assert faults_in(made.pack, same_name.key, made.key, other_tenants) == []
    assert "more than one signature" in faults_in(zipped(made.members | {layout.SIGNATURE: cosigned}), made.key)[0]


def signed_again(made, members, **changes):
    """As by someone who has the key, and cannot change the ledger."""
    listed = {
        name: {"sha256": labelled(sha256(content)), "size": len(content)}
        for name, content in members.items()
        if not name.startswith("manifest.")
    }
    manifest = canonical(json.loads(made.members[layout.MANIFEST]) | {"members": listed} | changes)
    signature = notes.sign(layout.statement(manifest), made.signer).encode()
    return zipped(members | {layout.MANIFEST: manifest, layout.SIGNATURE: signature})


def codes(pack, key):
    return {fault.code for fault in verdict_on(pack, key).faults}


def test_a_new_signature_does_not_save_a_member_that_the_ledger_does_not_commit_to(made):
    assert codes(signed_again(made, made.members), made.key) == set()
    for name in (name for name in made.members if "/" in name):
        without = {each: content for each, content in made.members.items() if each != name}
        noun = "file" if name.startswith("files/") else "content"

        assert f"{noun}-altered" in codes(signed_again(made, without | {name: b"{}"}), made.key), name
        assert f"{noun}-missing" in codes(signed_again(made, without), made.key), name
    assert codes(signed_again(made, made.members | {"decisions/more.json": b"{}"}), made.key) == {"member-unbound"}


def test_nothing_that_an_outcome_rests_on_can_be_withheld(made):
    for name in (name for name in made.members if name.startswith(("decisions/", "versions/", "snapshots/"))):
        without = {each: content for each, content in made.members.items() if each != name}

        assert codes(signed_again(made, without, withheld={Path(name).stem: "Secret."}), made.key) == {
            "content-missing"
        }


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda lines: lines[-1]["entry"].update(occurredAt="2020-01-01T00:00:00.000Z"), "not-in-ledger"),
        (lambda lines: lines[-1].update(position=lines[-1]["position"] - 1), "not-in-ledger"),
        (lambda lines: lines[-1]["proof"].pop(), "not-in-ledger"),
        (lambda lines: lines.pop(-2), "entry-missing"),
        (lambda lines: lines.append(lines[-1]), "chain-broken"),
        (lambda lines: lines.clear(), "entry-missing"),
        (lambda lines: lines[-1]["entry"].update(colour="red"), "malformed"),
    ],
)
def test_a_new_signature_does_not_save_changed_entries(made, change, code):
    lines = [json.loads(line) for line in made.members[layout.ENTRIES].splitlines()]
    change(lines)
    entries = b"".join(canonical(line) + b"\n" for line in lines)

    assert code in codes(signed_again(made, made.members | {layout.ENTRIES: entries}), made.key)


def test_a_pack_cannot_pass_for_another_document_tenant_or_format(made):
    other = str(uuid.uuid4())

    assert codes(signed_again(made, made.members, documentId=other), made.key) == {"foreign-entry"}
    assert codes(signed_again(made, made.members, tenantId=other), made.key) == {"bad-signature"}
    assert codes(signed_again(made, made.members, schemaVersion="evidence-pack/2"), made.key) == {"unknown-format"}


def member(name, **attributes):
    info = zipfile.ZipInfo(name)
    for attribute, value in attributes.items():
        setattr(info, attribute, value)
    return info


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (layout.PAGE, "two members named index.html"),
        *(
            (name, "a name that no pack has")
            for name in ("../up.txt", "/etc/a.txt", "a\\b.txt", "INDEX.html", "files/")
        ),
        (member("a.txt", extra=struct.pack("<HHBI", 0x7075, 15, 1, 0) + b"index.html"), "a name that no pack has"),
        (member("link.txt", external_attr=0o120777 << 16), "not a plain file"),
        (member("a.txt", compress_type=zipfile.ZIP_BZIP2), "other than deflate"),
    ],
)
def test_a_zip_that_tools_could_read_differently_is_refused(made, extra, cause):
    (fault,) = faults_in(zipped([*made.members.items(), (extra, b"x")]), made.key)

    assert cause in fault


def test_what_is_no_pack_is_refused_in_words(made):
    swollen = member(layout.MANIFEST, compress_type=zipfile.ZIP_DEFLATED)
    cases = {
        b"": "not a zip",
        made.pack[:-30]: "not a zip",
        zipped({}): "has no manifest.json",
        zipped({"index.html": b"Approved!"})[:48] + made.pack: "belongs to no member",
        zipped([(swollen, bytes(33 * 1024 * 1024))]): "larger than",
    }

    for pack, cause in cases.items():
        assert cause in faults_in(pack, made.key)[0]


def test_damage_anywhere_in_the_zip_never_crashes_or_changes_a_valid_story(made):
    chance, truth = random.Random(1), verdict_on(made.pack, made.key)
    directory = made.pack.index(b"PK\x01\x02")

    for _ in range(150):
        damaged = bytearray(made.pack)
        damaged[chance.randrange(chance.choice([0, directory]), len(damaged))] ^= chance.randrange(1, 256)

        verdict = verdict_on(bytes(damaged), made.key)

        assert verdict.faults or verdict == truth


def test_the_page_shows_users_text_as_text_and_a_files_name_decides_nothing(made):
    page = html.fromstring(made.members[layout.PAGE])

    assert page.xpath("//script") == []
    assert page.findtext(".//h1").startswith(f"The supplier invoice {HOSTILE} of 400.00 SEK was approved at")
    assert f"Comment: “{HOSTILE}”" in page.text_content()
    assert sorted(Path(link).suffix for link in page.xpath("//a/@href") if link in made.members) == [".bin", ".txt"]


def test_a_file_in_quarantine_is_left_out_and_the_pack_says_so(acme, approved, deployment):
    deployment.sql("update attachments set scan_state = 'INFECTED' where id = %s", approved.file.id)

    assert not [name for name in members_of(pack_of(approved)) if name.startswith("files/")]
    assert f"Left out: {approved.file.id}. The file is in quarantine" in story_of(approved)


def test_a_pack_that_an_earlier_release_made_still_verifies():
    """Never make this one anew: packs like it have been handed out. For a new format, keep another beside it."""
    key = VerifierKey.parse((KEPT / "evidence-pack-1.key").read_text())

    verdict = verdict_on((KEPT / "evidence-pack-1.zip").read_bytes(), key)

    assert verdict.faults == []
    assert verdict.headline.startswith("The supplier invoice F-7731 of 1500.00 EUR was approved at")
    assert [section.heading for section in verdict.sections if section.heading.startswith("Run")] == [
        "Run 1: rejected",
        "Run 2: approved",
    ]
