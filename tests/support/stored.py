"""What the database holds, read past the product."""

import json
from contextlib import contextmanager

from app.db.sql import Sql
from tests.support.company import Company
from tests.support.policies import role, standard_template, step, template
from tests.support.sealed import SEALED

TENANT_TABLES = """
    select relname from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attname = 'tenant_id'
     where relkind in ('r', 'p') and relnamespace = 'public'::regnamespace order by 1
"""


def acme_with_payroll(deployment):
    """For fixtures that a module shares: the standard template, and one for payslips that Hanna approves."""
    company = Company(deployment)
    company.publishes(standard_template())
    company.publishes(template(step("payroll", role("payroll-approver")), key="payroll", types=["PAYSLIP"]))
    return company


def tenant_tables(connection):
    return [row.relname for row in connection.execute(TENANT_TABLES)]


def everything_of(company):
    """Each table's rows as text, with binary columns in hex."""
    with company.deployment.connect() as connection:
        query = " union all ".join(
            f"select '{table}' as name, t::text as content from {table} t where tenant_id = %(tenant)s"
            for table in tenant_tables(connection)
        )
        found = {}
        for row in connection.execute(f"{query} order by 1, 2", {"tenant": company.id}):
            found.setdefault(row.name, []).append(row.content)
    return found


def tables_holding(company, word):
    """In clear or encrypted."""
    forms = (word, word.encode().hex())
    plain = {name for name, rows in everything_of(company).items() if any(form in "".join(rows) for form in forms)}
    return plain | {name for name in SEALED if word in repr(company.rows(name))}


@contextmanager
def nothing_stored(company, *, but=()):
    before = everything_of(company)
    yield
    after = everything_of(company)
    assert {name for name in before | after if before.get(name) != after.get(name)} <= set(but)


def only_denials_stored(company):
    return nothing_stored(company, but=("audit_events", "contents"))


def content_of(company, owner_id):
    (row,) = company.rows("contents", "id = %s", owner_id)
    return json.loads(row.body)


def access_entries(company, person, action):
    """The entries of a member's refused attempts or restricted reads, oldest first."""
    condition = "actor_membership_id = %s and action = %s order by chain_no"
    return company.rows("audit_events", condition, person.id, action)


def event_types(company, document):
    return [event["eventType"].removeprefix("attestation.workflow.") for event in company.events(document)]


_READ = Sql(
    "select sum(pg_stat_get_xact_tuples_returned(oid)) as entries from pg_class"
    " where relnamespace = 'public'::regnamespace"
)


def entries_read(tx):
    """How many rows and index entries the transaction has read so far."""
    return tx.rows(_READ)[0].entries
