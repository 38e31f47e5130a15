from sqlalchemy import BigInteger, Text

from app.db.schema import Moment, of_tenant, optional, required, tenant_table

# When each tenant is next reconciled and pruned. The platform has a row too, so there is no key to `tenants`.
upkeep_rounds = tenant_table("upkeep_rounds", required("due_at", Moment), optional("pruned_at", Moment), key=())

reconciliation_results = tenant_table(
    "reconciliation_results",
    of_tenant(),
    required("check_name", Text),
    # These two are of the last try that got to its end.
    required("findings", BigInteger, default="0"),
    optional("checked_at", Moment),
    # Of the last try, if it did not.
    optional("error_code", Text),
    key=("check_name",),
)
