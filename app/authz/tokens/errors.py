"""Refusals of a caller who has not proved who they are."""

import re

from app.kernel.refusal import Refusal

_CHALLENGE = 'Bearer realm="attestary"'
# RFC 6750 allows only printable ASCII, without quotes or backslashes, in a challenge's description.
_NOT_IN_A_CHALLENGE = re.compile(r"[^\x20\x21\x23-\x5b\x5d-\x7e]")


class MissingToken(Refusal):
    code = "missing-token"
    status = 401
    message = "Send an access token in the header 'Authorization: Bearer <token>'."

    def __init__(self, detail: str | None = None) -> None:
        super().__init__(detail, headers={"WWW-Authenticate": _CHALLENGE})


class InvalidToken(Refusal):
    """The detail never quotes the token, because details reach logs and headers."""

    code = "invalid-token"
    status = 401
    message = "The access token is not valid. Get a new one from your identity provider."

    def __init__(self, detail: str | None = None) -> None:
        description = _NOT_IN_A_CHALLENGE.sub("?", detail or self.message)
        challenge = f'{_CHALLENGE}, error="invalid_token", error_description="{description}"'
        super().__init__(detail, headers={"WWW-Authenticate": challenge})


class KeysUnavailable(Refusal):
    """Not a 401, which would make clients throw away a token that may well be good."""

    code = "issuer-keys-unavailable"
    status = 503
    message = "The identity provider's signing keys cannot be fetched, so the token cannot be checked. Retry shortly."

    def __init__(self, detail: str | None = None, *, retry_after_seconds: int = 5) -> None:
        super().__init__(detail, headers={"Retry-After": str(retry_after_seconds)})
