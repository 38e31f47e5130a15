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
