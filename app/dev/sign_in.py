"""POST /dev/token: an access token for whoever asks. Only `attestary dev` has this route."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import FastAPI, Request
from pydantic import AfterValidator, ConfigDict, Field

from app.api import bodies, errors
from app.api.problems import MEDIA_TYPE
from app.dev.issuer import DevIssuer, scope_named, valid_name
from app.kernel.model import Model, fault, parse
from app.kernel.refusal import Invalid, Refusal

_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


class ForeignHost(Refusal):
    code = "foreign-host"
    status = 403
    message = "Development tokens are given only on this machine. Address the server as localhost or 127.0.0.1."


def require_loopback(request: Request) -> None:
    """A web page can point its own name at 127.0.0.1, and the browser would then let it read the answer."""
    if not _LOOPBACK.fullmatch(",".join(request.headers.getlist("host"))):
        raise ForeignHost


def _checked(code: str, check: Callable[[str], str]) -> AfterValidator:
    def validate(value: str) -> str:
        try:
            return check(value)
        except ValueError as error:
            raise fault(code, str(error)) from None

    return AfterValidator(validate)


class TokenRequest(Model):
    model_config = ConfigDict(json_schema_extra={"examples": [{"subject": "anna"}]})

    subject: Annotated[str, _checked("invalid-subject", partial(valid_name, "subject"))]
    """A member's `subject` in the directory."""
    scopes: Annotated[list[Annotated[str, _checked("unknown-scope", scope_named)]], Field(max_length=100)] | None = None
    """With or without the prefix `attestation.`. By default all but `platform` and `override`."""
    acr: Annotated[str, _checked("invalid-acr", partial(valid_name, "acr"))] | None = None
    """`mfa` counts as a step-up."""


class DevToken(Model):
    access_token: str


def add_sign_in(app: FastAPI, issuer: DevIssuer) -> None:
    async def create_dev_token(request: Request) -> DevToken:
        """Sign in as anyone. Paste the token under Authorize. Only `attestary dev` has this route."""
        require_loopback(request)
        body = await bodies.read_body(request, bodies.MIB)
        asked = parse(TokenRequest, bodies.read_json(body, request.headers.get("content-type", "")))
        return DevToken(access_token=issuer.mint(asked.subject, asked.scopes, asked.acr))

    problem = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    refusals = (errors.MalformedBody, ForeignHost, errors.BodyTooLarge, errors.UnsupportedMediaType, Invalid)
    app.post(
        "/dev/token",
        tags=["Development"],
        operation_id="create_dev_token",
        responses={refusal.status: {"description": f"`{refusal.code}`", "content": problem} for refusal in refusals},
        openapi_extra={
            "requestBody": {
                "required": True,
                "content": {"application/json": {"schema": TokenRequest.model_json_schema()}},
            }
        },
    )(create_dev_token)
