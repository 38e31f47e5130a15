"""The published vectors of RFC 8785, RFC 9162 and C2SP, and the tree against the RFC's own recursive definition."""

import base64
import hashlib
import json

import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.audit import merkle, notes, tiles
from app.audit.notes import BadNote, Checkpoint, Note, Signer, VerifierKey
from app.audit.rules import hash_of
from app.kernel.canonical import canonical
from tests.support.published import SAMPLES, needs_samples


def vectors(name):
    found = [json.loads(line) for line in (SAMPLES / "merkle" / name).read_text().splitlines()]
    assert {case["wantErr"] for case in found} == {True, False}
    return found


def raw(text):
    return base64.b64decode(text or "")


@needs_samples
@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_canonical_json_matches_the_published_output(name):
    folder = SAMPLES / "jcs"

    written = canonical(json.loads((folder / "input" / f"{name}.json").read_bytes()))

    assert written == (folder / "output" / f"{name}.json").read_bytes()
    assert written == bytes.fromhex((folder / "outhex" / f"{name}.txt").read_text())


_names = st.text(max_size=3) | st.sampled_from(["\U0001f600", "\uffff", "a", "B"])
_scalars = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats() | st.text(st.characters(), max_size=5)


@example({"\U0001f600": 1, "\uffff": 2})
@example([1.0, 1e21])
@example([2**53])
@example({"a": "\ud800"})
@example({1: 2})
@given(st.recursive(_scalars, lambda each: st.lists(each, max_size=3) | st.dictionaries(_names, each, max_size=3)))
def test_the_short_cut_to_canonical_json_writes_and_refuses_what_the_library_does(value):
    def outcome(write):
        try:
            return write(value)
        except ValueError as error:
            return type(error)

    assert outcome(canonical) == outcome(rfc8785.dumps)


@needs_samples
def test_inclusion_proofs_are_judged_as_published():
    def holds(case):
        proof = [raw(each) for each in case["proof"] or ()]
        return merkle.is_included(raw(case["leafHash"]), case["leafIdx"], case["treeSize"], proof, raw(case["root"]))

    assert [case["path"] for case in vectors("inclusion.jsonl") if holds(case) == case["wantErr"]] == []


@needs_samples
def test_consistency_proofs_are_judged_as_published():
    def holds(case):
        proof = [raw(each) for each in case["proof"] or ()]
        return merkle.is_consistent(case["size1"], raw(case["root1"]), case["size2"], raw(case["root2"]), proof)

    assert [case["path"] for case in vectors("consistency.jsonl") if holds(case) == case["wantErr"]] == []


@needs_samples
def test_the_published_note_verifies_and_no_change_to_it_does():
    text, note = ((SAMPLES / "signed-note" / name).read_bytes() for name in ("example.vkey", "example.note"))
    key = VerifierKey.parse(text.decode())

    assert str(key) == text.decode().strip()
    assert (Note.parse(note).signed_by([key]), Note.parse(note).text) == (key, "This is an example message.\n")
    for at in range(len(note)):
        with pytest.raises(BadNote):
            Note.parse(note[:at] + bytes([note[at] ^ 1]) + note[at + 1 :]).signed_by([key])


@needs_samples
def test_the_published_checkpoint_is_read_and_written_alike():
    note = Note.parse((SAMPLES / "signed-note" / "example.checkpoint").read_bytes())

    checkpoint = Checkpoint.parse(note.text)

    assert (checkpoint.origin, checkpoint.size) == ("example.com/behind-the-sofa", 20852163)
    assert checkpoint.text == note.text


def tree_hash(leaves):
    if len(leaves) < 2:
        return hashlib.sha256(b"\0" + leaves[0] if leaves else b"").digest()
    k = max(2**power for power in range(20) if 2**power < len(leaves))
    return hashlib.sha256(b"\1" + tree_hash(leaves[:k]) + tree_hash(leaves[k:])).digest()


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 31, 32, 33, 64, 95, 1023, 1024, 1025, 1057, 2100])
def test_a_tree_grown_in_stages_has_the_root_and_proofs_of_the_definition(size):
    leaves, stored = [str(number).encode() for number in range(2100)], {}
    for start in range(0, len(leaves), 37):
        edge = tiles.Edge(start, {tile: stored[tile] for tile in tiles.needed_for([(0, start)])})
        for leaf in leaves[start : start + 37]:
            stored |= edge.append(merkle.leaf_hash(leaf))
        stored |= edge.open

    root = tiles.root_of((0, size), stored)

    assert root == tree_hash(leaves[:size]) == tiles.Edge(size, stored).root
    for index in {each for each in (0, 1, 30, 31, 32, 1023, 1024, size // 2, size - 1) if 0 <= each < size}:
        path = [tiles.root_of(span, stored) for span in merkle.inclusion_spans(index, size)]
        growth = [tiles.root_of(span, stored) for span in merkle.consistency_spans(index + 1, size)]
        assert merkle.is_included(merkle.leaf_hash(leaves[index]), index, size, path, root)
        assert merkle.is_consistent(index + 1, tree_hash(leaves[: index + 1]), size, root, growth)


@settings(max_examples=50, deadline=None, database=None)
@given(st.text())
def test_an_entry_is_hashed_as_canonical_json_whatever_its_text(text):
    covered = {"action": text + "".join(map(chr, range(0xA1))) + "\u2028😀", "chainNo": 2**53 - 1, "id": None}

    assert hash_of(covered) == hashlib.sha256(canonical(covered)).digest()


def test_a_note_ignores_unknown_signers_and_refuses_a_false_signature_of_a_known_one():
    ours, witness = Signer("log", bytes(32)), Signer("witness", b"\1" * 32)
    cosigned = notes.sign("text\n", witness, ours)

    assert Note.parse(cosigned.encode()).signed_by([ours.key]) == ours.key
    with pytest.raises(BadNote, match="does not fit"):
        Note.parse((cosigned + ours.signature_line("other\n")).encode()).signed_by([ours.key])
    with pytest.raises(BadNote, match="not signed by a trusted key"):
        Note.parse(notes.sign("text\n", witness).encode()).signed_by([ours.key])


@pytest.mark.parametrize("text", ["log\n01\n{}\n", "log\n-1\n{}\n", "log\n1\nAAAA\n", "log\n1\n", "\n1\n{}\n"])
def test_a_malformed_checkpoint_is_refused(text):
    with pytest.raises(BadNote):
        Checkpoint.parse(text.format(notes.encoded(merkle.EMPTY_ROOT)))
