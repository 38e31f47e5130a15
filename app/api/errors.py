"""Refusals of a request as HTTP, before any use case sees it."""

from app.kernel.refusal import Refusal


class MalformedRequest(Refusal):
    code = "malformed-request"
    status = 400
    message = "The request is not valid HTTP, or its address is longer than 64 KiB. Correct it and send it again."


class HeadersTooLarge(Refusal):
    code = "headers-too-large"
    status = 431
    message = "The address and headers together are larger than 128 KiB. Send fewer or shorter ones."


class MalformedBody(Refusal):
    code = "malformed-body"
    status = 400
    message = "The body is not well-formed JSON in UTF-8. Correct it and send it again."


class MalformedHeader(Refusal):
    code = "malformed-header"
    status = 400
    message = "A header is not in the form the API describes. Correct it and send the request again."


class IdempotencyKeyRequired(Refusal):
    code = "idempotency-key-required"
    status = 400
    message = "Send an Idempotency-Key header with a value that is new for each request, such as a UUID."


class InvalidCursor(Refusal):
    code = "invalid-cursor"
    status = 400
    message = "This cursor has expired, or belongs to another member or query. Start again from the first page."


class MethodNotAllowed(Refusal):
    code = "method-not-allowed"
    status = 405
    message = "This address does not take that method. See the Allow header."


class BodyTooLarge(Refusal):
    code = "body-too-large"
    status = 413
    message = "The body is larger than this route takes. Send less at a time."


class UnsupportedMediaType(Refusal):
    code = "unsupported-media-type"
    status = 415
    message = "Send the body as JSON in UTF-8, with Content-Type: application/json and no Content-Encoding."


class PreconditionRequired(Refusal):
    code = "precondition-required"
    status = 428
    message = "Send If-Match with the etag you last read, so that you never act on something you have not seen."


class BodyTooSlow(Refusal):
    code = "body-too-slow"
    status = 408
    message = "The body stopped arriving. Send the request again, with the same Idempotency-Key."


class InternalError(Refusal):
    code = "internal-error"
    status = 500
    message = (
        "Something went wrong on our side. Retry with the same Idempotency-Key, and quote the request id if it lasts."
    )
