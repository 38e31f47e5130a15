from sqlalchemy import BigInteger, Index, Integer, LargeBinary, Text, Uuid, text
from sqlalchemy.dialects.postgresql import JSONB

from app.db.schema import Moment, check, member, one_of, optional, required, tenant_table

# A member without a row has the defaults.
notification_preferences = tenant_table(
    "notification_preferences",
    *member("owner"),
    required("preferences", JSONB, default="{}"),
    optional("chat_format", Text),
    optional("chat_host", Text),
    optional("sealed_chat_url", LargeBinary),
    optional("chat_resting_until", Moment),
    one_of("chat_format", "SLACK", "TEAMS"),
    check("chat_complete", "num_nulls(chat_format, chat_host, sealed_chat_url) in (0, 3)"),
    key=("owner_membership_id",),
)

notifications = tenant_table(
    "notifications",
    *member("recipient"),
    required("channel", Text),
    required("kind", Text),
    required("created_at", Moment),
    required("due_at", Moment),
    # No key to the document: checking it would make the workers wait for a command's lock.
    optional("document_id", Uuid),
    optional("workflow_instance_id", Uuid),
    optional("subject_id", Uuid),
    optional("event_sequence", BigInteger),
    optional("clearance", Text),
    required("state", Text),
    required("attempt_count", Integer),
    optional("cause", Text),
    optional("finished_at", Moment),
    one_of("channel", "EMAIL", "CHAT"),
    one_of("state", "WAITING", "SENT", "DROPPED", "FAILED"),
    check("finished_when_ended", "(state = 'WAITING') = (finished_at is null)"),
    Index("notifications_by_recipient", "tenant_id", "recipient_membership_id", "created_at"),
    Index("notifications_waiting", "tenant_id", "due_at", postgresql_where=text("state = 'WAITING'")),
    Index("notifications_by_document", "tenant_id", "document_id"),
    Index(
        "notifications_failing",
        "tenant_id",
        "id",
        postgresql_where=text("state in ('WAITING', 'FAILED') and attempt_count > 0"),
    ),
    # One digest and one test at a time, for each member and channel.
    Index(
        "notifications_one_ahead",
        "tenant_id",
        "recipient_membership_id",
        "channel",
        "kind",
        unique=True,
        postgresql_where=text("state = 'WAITING' and document_id is null"),
    ),
)
