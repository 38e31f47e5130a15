"""SQL for tables whose rows get a position after commit. Each has an index of its waiting rows by `arrival_no`."""

from app.db.sql import Sql

# The most rows that one transaction numbers.
BATCH = 500


def waiting_tenants(table: str, position: str) -> Sql:
    """Hops from tenant to tenant in the index. DISTINCT would read the whole backlog on every poll."""
    first = f"select tenant_id from {table} where {position} is null"
    return Sql(f"""
        with recursive waiting as (
            ({first} order by tenant_id, arrival_no limit 1)
            union all
            select next.tenant_id
              from waiting, lateral ({first} and tenant_id > waiting.tenant_id
                                     order by tenant_id, arrival_no limit 1) next
        )
        select tenant_id from waiting
    """)


def placing(table: str, position: str, *, also: str = "", returning: str = "id") -> str:
    """Common table expressions, the last named `placed`, that number the tenant's next `batch` rows on from `after`.

    The caller is the tenant's only sequencer. Rows are found by address and not by a join, because statistics say that
    next to nothing waits, and a join planned on that belief takes quadratic time when a backlog builds up.
    """
    return f"""
        next as materialized (
            select array(select ctid from {table} where tenant_id = :tenant and {position} is null
                         order by arrival_no limit :batch) as addresses
        ),
        placed as (
            update {table}
               set {position} = cast(:after as bigint) + array_position((select addresses from next), ctid) {also}
             where ctid = any (cast((select addresses from next) as tid[]))
            returning {returning}
        )
    """
