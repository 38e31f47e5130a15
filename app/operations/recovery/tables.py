from sqlalchemy import Boolean, Text

from app.db.schema import Moment, one_of, required, tenant_table

# The platform's: each backup of the whole deployment, and each restore test.
recovery_runs = tenant_table(
    "recovery_runs",
    required("kind", Text),
    required("succeeded", Boolean),
    required("started_at", Moment),
    required("finished_at", Moment),
    one_of("kind", "BACKUP", "RESTORE_TEST"),
)
