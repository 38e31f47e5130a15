"""The ways a sign-in fails, in words for the person who tried."""

import re
from enum import Enum

from app.web.language import N_


class Failure(Enum):
    NOT_SET_UP = 503, N_("Signing in with a browser is not set up for this organisation. Ask your administrator.")
    UNREACHABLE = 503, N_("Your identity provider cannot be reached right now. Try again in a moment.")
    LAPSED = 400, N_("This sign-in took too long, was already used, or began in another browser. It needs cookies.")
    DENIED = 403, N_("The sign-in was cancelled, or your identity provider did not allow it.")
    BAD_ANSWER = 403, N_("Your identity provider's answer was not accepted. Show this page to your administrator.")
    NOT_A_MEMBER = 403, N_("You signed in, but that account has no access here. Check the address and the account.")
    TOO_FEW_SCOPES = 403, N_("Your identity provider did not grant all that your roles need. Tell your administrator.")
    NO_STEP_UP = 403, N_("Your identity provider did not confirm a new sign-in with a second factor.")
    SOMEONE_ELSE = 403, N_("You confirmed with another account than the one that is signed in.")

    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class SignInFailed(Exception):
    """`detail` is shown, for an administrator to act on. `cause` may name inner addresses, so it is only logged."""

    def __init__(self, failure: Failure, detail: str = "", *, cause: str = "") -> None:
        self.failure, self.detail, self.cause = failure, detail, cause

    @classmethod
    def of_provider(cls, error: str) -> "SignInFailed":
        """Only the code is shown. The description arrives in an address, where anyone can write anything."""
        failure = _OF_PROVIDERS.get(error, Failure.BAD_ANSWER)
        return cls(failure, error if re.fullmatch("[a-z_]{1,60}", error) else "")


_OF_PROVIDERS = {
    "access_denied": Failure.DENIED,
    "invalid_grant": Failure.LAPSED,
    "server_error": Failure.UNREACHABLE,
    "temporarily_unavailable": Failure.UNREACHABLE,
    "unmet_authentication_requirements": Failure.NO_STEP_UP,
}
