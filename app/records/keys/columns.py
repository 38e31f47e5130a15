"""Every column that holds a sealed value. One that is missing here stays under its old key after a rotation."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from app.db.sql import Sql

# Small, because a version of a document can be 10 MiB.
PAGE = 50
Position = UUID | bytes | int
_LOWEST = UUID(int=0)


@dataclass(frozen=True)
class SealedColumn:
    table: str
    column: str
    # A value's purpose is this, a colon, and `owner`.
    purpose: str
    # SQL. `key` is unique within a tenant.
    owner: str = "id"
    key: str = "id"
    first: Position = _LOWEST
    # Whether a null `key_id` marks a value from before encryption.
    has_key_id: bool = True
    value: str = ""
    also_set: str = ""
    only: str = "true"

    @cached_property
    def _stale(self) -> str:
        under = "uuid_send(key_id)" if self.has_key_id else f"substring({self.column} from 2 for 16)"
        return f"""
            from {self.table} where tenant_id = :tenant and {self.column} is not null
             and {under} is distinct from uuid_send(:current)
        """

    @cached_property
    def count(self) -> Sql:
        return Sql(f"select count(*) as stale, count(*) filter (where {self._in_clear}) as in_clear {self._stale}")

    @cached_property
    def page(self) -> Sql:
        """Never waits for a row, so it cannot hold up a command or deadlock with one."""
        return Sql(
            f"""
            select {self.key} as key, cast({self.owner} as text) as owner, {self._in_clear} as in_clear,
                   {self.value or self.column} as value
            {self._stale} and {self.only} and {self.key} > :after
            order by {self.key} limit {PAGE} for no key update skip locked
            """
        )

    @cached_property
    def update(self) -> Sql:
        changes = [f"{self.column} = :sealed", "key_id = :current" * self.has_key_id, self.also_set]
        where = f"tenant_id = :tenant and {self.key} = :key"
        return Sql(f"update {self.table} set {', '.join(filter(None, changes))} where {where}")

    @property
    def _in_clear(self) -> str:
        return "key_id is null" if self.has_key_id else "false"


# Sealing an entry's facts vouches for them, so only those from before the entry `:ended_by` are sealed.
_ADDED_SINCE = """exists (
    select from audit_events e, audit_events ending
     where e.tenant_id = :tenant and e.id = contents.id and ending.tenant_id = :tenant and ending.id = :ended_by
       and case when ending.sequence_no is null then e.sequence_no is null and e.arrival_no >= ending.arrival_no
                else e.sequence_no is null or e.sequence_no >= ending.sequence_no end
)"""
_FIRST_ENTRY = """(
    select id from audit_events
     where tenant_id = :tenant and subject_id = :tenant and subject_type = 'CONFIGURATION' and chain_no = 1
)"""
_OLD = f"key_id is null and id <> {_FIRST_ENTRY} and not {_ADDED_SINCE}"
_OLD_ONES_LEFT = f"exists (select from contents where tenant_id = :tenant and body is not null and {_OLD})"
# Once the facts of a tenant's first entry are sealed, any body in clear counts as forged. So they are sealed last.
FROM_BEFORE_ENCRYPTION = (
    SealedColumn("contents", "body", "content", only=_OLD),
    SealedColumn("contents", "body", "content", only=f"id = {_FIRST_ENTRY} and not {_OLD_ONES_LEFT}"),
)

COLUMNS = (
    SealedColumn("contents", "body", "content", only="key_id is not null"),
    SealedColumn("document_drafts", "body", "draft", "document_id", "document_id"),
    # A restricted document's summary is written anew along with its search terms.
    SealedColumn(
        "document_summaries",
        "body",
        "summary",
        "document_id",
        "document_id",
        only="(select clearance is null from documents d where d.tenant_id = :tenant and d.id = document_id)",
    ),
    SealedColumn(
        "idempotency_keys",
        "response_body",
        "response",
        "encode(key_sha256, 'hex')",
        "key_sha256",
        first=b"",
        value="coalesce(request_sha256, '') || response_body",
        also_set="request_sha256 = null",
    ),
    SealedColumn("attachments", "file_key", "file-key"),
    SealedColumn("exports", "file_key", "export", has_key_id=False),
    SealedColumn("exports", "totals", "export-totals", has_key_id=False),
    SealedColumn("ledger_keys", "sealed_seed", "ledger-key", "key_no", "key_no", first=0, has_key_id=False),
    SealedColumn("webhooks", "sealed_url", "webhook-url", has_key_id=False),
    SealedColumn("webhooks", "sealed_secret", "webhook-secret", has_key_id=False),
    SealedColumn("webhooks", "sealed_previous_secret", "webhook-secret", has_key_id=False),
    SealedColumn(
        "notification_preferences",
        "sealed_chat_url",
        "chat-url",
        "owner_membership_id",
        "owner_membership_id",
        has_key_id=False,
    ),
)
