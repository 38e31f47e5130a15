from app.kernel.refusal import Refusal

MOST_WEBHOOKS = 20


class TooManyWebhooks(Refusal):
    code = "too-many-webhooks"
    status = 409
    message = f"A tenant can have {MOST_WEBHOOKS} webhooks. Delete one first."
