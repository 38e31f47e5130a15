from app.kernel.refusal import Refusal


class SlugTaken(Refusal):
    code = "slug-taken"
    status = 409
    message = "A tenant with this slug exists. Choose another."


class LastAdmin(Refusal):
    code = "last-admin"
    status = 409
    message = "This would leave the tenant without a lasting administrator. Give tenant-admin to someone else first."


class SelfGrant(Refusal):
    code = "self-grant"
    status = 403
    message = "You cannot give yourself authority, a clearance or override-operator. Ask another administrator."


class TenantSuspended(Refusal):
    code = "tenant-suspended"
    status = 403
    message = "The operator has suspended this tenant. Nothing is lost; ask the operator to resume it."


class TenantClosed(Refusal):
    code = "tenant-closed"
    status = 403
    message = "This tenant is closed. Only its auditors and records managers can still reach its records."


class WrongRegion(Refusal):
    code = "wrong-region"
    status = 421
    message = "This tenant is served from another region. Send the request to the deployment in its homeRegion."


class QuotaExceeded(Refusal):
    code = "quota-exceeded"
    status = 429
    message = "This would pass one of the tenant's quotas. Ask the operator to raise it."


class StaysClosed(Refusal):
    code = "tenant-stays-closed"
    status = 409
    message = "A closed tenant cannot be opened again. Create a new one."


class WorkflowsLive(Refusal):
    code = "workflows-live"
    status = 409
    message = "Documents still wait for approval. Have them decided or cancelled, or say that they are abandoned."
