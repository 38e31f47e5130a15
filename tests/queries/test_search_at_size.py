"""A search reads about as much as it shows, however many documents there are."""

from itertools import product
from uuid import UUID

import pytest

from app.authz.rules.actors import as_absent
from app.db.sql import Sql
from app.directory.service import current as directory
from app.queries import leads
from app.queries.search import Search, search
from tests.support.company import Company
from tests.support.deployment import deployed
from tests.support.lifecycle import delegates
from tests.support.policies import claim_of, invoice_of, step, template
from tests.support.stored import entries_read

COPIES = 6000
# Copy n has the amount n + 1000, is issued n / 20 days into 2025, and has the words "every3" and so on that fit n.
_COPY = """
    create temp table copies as
    select n, ('7fffffff-0000-7000-8000-' || lpad(n::text, 12, '0'))::uuid as id from generate_series(1, {count}) n;
    insert into documents
    select (jsonb_populate_record(d, jsonb_build_object('id', c.id, 'external_ref', c.n))).*
      from documents d, copies c where d.id = '{original}';
    insert into document_participants
    select tenant_id, c.id, membership_id, relation
      from document_participants, copies c where document_id = '{original}';
    insert into document_search_terms
    select tenant_id, c.id, term from documents d, copies c, lateral (
        select unnest(array['word:common', 'word:no' || n, 'issued:' || date '2025-01-01' + n / 20,
                            'amount:' || lpad((n + 1000)::text, 16, '0') || '.0000'])
        union all select 'word:every' || k from unnest(array[3, 7, 31]) k where n % k = 0
    ) t (term) where d.id = '{original}';
    analyze
"""


@pytest.fixture(scope="module")
def crowded(postgres_url):
    """Three old documents, under many newer ones of another kind."""
    with deployed(postgres_url) as deployment:
        company = Company(deployment)
        company.publishes(template(step("one", "carl"), types=["SUPPLIER_INVOICE", "EXPENSE_CLAIM"]))
        company.hires("dana", "ida")
        company.changes("ida", roles=[{"roleKey": "auditor", "legalEntityRef": "entity-de"}])
        rare = {"supplierRef": "rare", "supplierName": "Common Rarity", "issueDate": "2019-05-05"}
        old = {
            "invoice": company.erp.submits(invoice_of("5.00 EUR", legalEntityRef="entity-de", **rare)).id,
            "claim": company.anna.drafts(claim_of("6.00 SEK", employee="olle")).id,
        }
        original = company.sam.drafts(invoice_of("7.00 SEK"))
        assert delegates(company.carl, company.dana)
        deployment.sql(_COPY.format(count=COPIES, original=original.id))
        yield deployment, company, old


def searched(crowded, ref, wanted, *, after=None, limit=10):
    """The ids, the next position, and how many rows and index entries were read."""
    company = crowded[1]

    def ask(tx):
        actor = as_absent(directory.roster(tx).members[ref], tx.now)
        before = entries_read(tx)
        hits, last = search(tx, actor, Search(**wanted), after, limit)
        return [str(hit.document.id) for hit in hits], last, entries_read(tx) - before

    return company.http.app.state.services.gateway.db.run(UUID(company.id), ask, snapshot=True)


def copies(numbers):
    return [f"7fffffff-0000-7000-8000-{number:012}" for number in sorted(numbers, reverse=True)]


@pytest.mark.parametrize(
    ("ref", "wanted", "expected"),
    [
        ("wanda", {"q": "common rar"}, "invoice"),
        ("wanda", {"supplier_ref": "rare"}, "invoice"),
        ("wanda", {"state": "IN_REVIEW"}, "invoice"),
        ("wanda", {"legal_entity_ref": "entity-de"}, "invoice"),
        ("wanda", {"issued_to": "2019-12-31"}, "invoice"),
        ("wanda", {"maximum_amount": "5"}, "invoice"),
        ("wanda", {"document_type": "EXPENSE_CLAIM"}, "claim"),
        ("wanda", {"owner_ref": "anna"}, "claim"),
        ("carl", {}, "invoice"),
        ("dana", {"q": "common"}, "invoice"),
        ("ida", {}, "invoice"),
        ("olle", {}, "claim"),
        ("wanda", {"q": "common nothing"}, []),
        ("wanda", {"issued_from": "2025-01-01", "issued_to": "2025-01-07"}, copies(range(130, 140))),
        ("wanda", {"minimum_amount": "1001", "maximum_amount": "1200"}, copies(range(191, 201))),
        ("sam", {"q": "common"}, copies(range(COPIES - 9, COPIES + 1))),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else value if isinstance(value, str) else "",
)
def test_a_search_does_not_read_the_documents_it_passes_over(crowded, ref, wanted, expected):
    found, _, read = searched(crowded, ref, wanted)

    assert found == ([crowded[2][expected]] if isinstance(expected, str) else expected)
    assert 0 < read < COPIES / 6


def test_the_pages_hold_every_match_once_whichever_condition_leads(crowded, monkeypatch):
    monkeypatch.setattr(leads, "_ENTRIES_FOR_A_DOCUMENT", 2)
    monkeypatch.setattr(leads, "_LARGEST_STEP", 400)
    words = {
        "every7 every31": lambda n: n % 217 == 0,
        "every3 no5": lambda n: str(n)[0] == "5" and (n % 3 == 0 or n % 31 == 0),
        "no12 every": lambda n: str(n)[:2] == "12" and any(n % k == 0 for k in (3, 7, 31)),
    }
    for (ref, low, high), (text, fits) in product([("wanda", 1, 6000), ("sam", 40, 1300)], words.items()):
        wanted = {"q": text, "minimum_amount": str(1000 + low), "maximum_amount": str(1000 + high)}
        found, after, _ = searched(crowded, ref, wanted, limit=23)
        while after:
            page, after, _ = searched(crowded, ref, wanted, after=after, limit=23)
            found += page

        assert found == copies(filter(fits, range(low, high + 1)))


def test_a_reused_plan_is_not_compiled_or_shared_out_however_dear_it_looks(crowded):
    def plans(tx):
        for name in ("jit_above_cost", "parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size"):
            tx.rows(Sql(f"set local {name} = 0"))
        explain = "explain select count(*) from document_search_terms where right(term, 1) = '7'"
        before = str(tx.rows(Sql(explain)))
        tx.reuse_plans()
        return before, str(tx.rows(Sql(explain)))

    deployment, company, _ = crowded
    with deployment.database() as db:
        before, after = db.run(UUID(company.id), plans, snapshot=True)

    assert "Gather" in before
    assert "Gather" not in after
    assert "JIT" not in after
