"""The calls that integrations make most, typed. `request` and `pages` reach every other route."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from ipaddress import ip_address
from typing import Any, BinaryIO, Literal, Self
from urllib.parse import quote
from uuid import UUID

import httpx2

from .errors import ClientError, ReleaseVoided
from .models import (
    Acknowledgement,
    Decision,
    Document,
    Event,
    Feed,
    InboxItem,
    Page,
    Release,
    Releases,
    Run,
    Task,
    Workflow,
)
from .transport import ATTEMPTS, Answer, Transport

Id = UUID | str


class Client:
    """One caller in one tenant. Threads may share it.

    `token` is an access token, or a function that gives a current one for each request. Every command takes `key`,
    its idempotency key: derive one from your own records, and a repeat is harmless even after your program crashed.
    """

    def __init__(
        self,
        url: str,
        tenant: str,
        token: str | Callable[[], str],
        *,
        timeout: float = 120,
        attempts: int = ATTEMPTS,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        address = httpx2.URL(f"{url.rstrip('/')}/v1/tenants/{_segment(tenant)}/")
        # Redirects are not followed, so the token goes to this address or nowhere. Loopback never takes a proxy.
        self._http = httpx2.Client(
            base_url=address, timeout=httpx2.Timeout(timeout, connect=10), trust_env=not is_loopback(address)
        )
        self._transport = Transport(self._http, token if callable(token) else lambda: token, attempts, sleep)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        file: bytes | BinaryIO | None = None,
        params: Mapping[str, object] | None = None,
        etag: str | None = None,
        key: str | None = None,
    ) -> Answer:
        """`path` is within the tenant, such as `/me`."""
        # As a relative path, so that no value of `path` can send the token to another host.
        within = f"./{path.lstrip('/')}"
        return self._transport.send(method.upper(), within, body=body, file=file, params=params, etag=etag, key=key)

    def pages(self, path: str, params: Mapping[str, object] | None = None) -> Iterator[dict[str, Any]]:
        """Every item of a list, fetching each page when it is reached."""
        cursor = None
        while True:
            page = self.request("GET", path, params={**(params or {}), "cursor": cursor}).read(Page)
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    def create_document(
        self,
        document_type: str,
        content: Mapping[str, object],
        *,
        external_system: str | None = None,
        external_ref: str | None = None,
        on_behalf_of: str | None = None,
        submit: bool = False,
        key: str | None = None,
    ) -> Document:
        body = _given(
            documentType=document_type,
            content=dict(content),
            externalSystem=external_system,
            externalRef=external_ref,
            onBehalfOfRef=on_behalf_of,
            submit=submit,
        )
        return self.request("POST", "/documents", body, key=key).read(Document)

    def import_file(
        self,
        file: bytes | BinaryIO,
        *,
        legal_entity: str,
        cost_center: str | None = None,
        supplier: str | None = None,
        filename: str | None = None,
        key: str | None = None,
    ) -> Document:
        params = _given(legalEntityRef=legal_entity, costCenterRef=cost_center, supplierRef=supplier, filename=filename)
        return self.request("POST", "/documents/import", file=file, params=params, key=key).read(Document)

    def document(self, document_id: Id) -> Document:
        return self.request("GET", f"/documents/{_segment(document_id)}").read(Document)

    def save_draft(self, document: Document, content: Mapping[str, object], *, key: str | None = None) -> Document:
        path, body = f"/documents/{document.document_id}/draft", {"content": dict(content)}
        return self.request("PUT", path, body, etag=document.etag, key=key).read(Document)

    def attach(self, document_id: Id, file: bytes | BinaryIO, filename: str, *, key: str | None = None) -> Document:
        """Gives the document as it now is, since a file moves its tag."""
        path = f"/documents/{_segment(document_id)}/attachments"
        self.request("POST", path, file=file, params={"filename": filename}, key=key)
        return self.document(document_id)

    def submit(self, document: Document, *, key: str | None = None) -> Run:
        # Without a draft the server names the cause, which it would not for a null.
        body = {"documentVersionId": document.draft_version_id or document.current_version_id}
        path = f"/documents/{document.document_id}/submit"
        return self.request("POST", path, body, etag=document.etag, key=key).read(Run)

    def workflow(self, workflow_id: Id) -> Workflow:
        return self.request("GET", f"/workflows/{_segment(workflow_id)}").read(Workflow)

    def inbox(self, params: Mapping[str, object] | None = None) -> Iterator[InboxItem]:
        return map(InboxItem.model_validate, self.pages("/inbox", params))

    def approve(self, task: InboxItem | Task, comment: str | None = None, *, key: str | None = None) -> Decision:
        path = f"/tasks/{task.task_id}/approve"
        return self.request("POST", path, _given(comment=comment), etag=task.etag, key=key).read(Decision)

    def reject(
        self,
        task: InboxItem | Task,
        comment: str,
        *,
        disposition: Literal["RETURN", "FINAL"] = "RETURN",
        key: str | None = None,
    ) -> Decision:
        path, body = f"/tasks/{task.task_id}/reject", {"comment": comment, "disposition": disposition}
        return self.request("POST", path, body, etag=task.etag, key=key).read(Decision)

    def release(
        self,
        document_id: Id,
        amount: Decimal | str,
        currency: str,
        *,
        payee_account: str,
        payment_ref: str,
        line_no: int | None = None,
        forgotten: bool = False,
        key: str | None = None,
    ) -> Release:
        """Ask just before paying, and pay only if this returns. `forgotten` records one that a restore has lost."""
        money = {"value": amount, "currency": currency}
        body = _given(amount=money, payeeAccount=payee_account, paymentRef=payment_ref, lineNo=line_no)
        body |= _given(forgotten=forgotten or None)
        answer = self.request("POST", f"/documents/{_segment(document_id)}/releases", body, key=key)
        return self._standing(answer, [answer.read(Release)])[0]

    def release_lines(
        self, proposal_id: Id, payment_ref: str, *, forgotten: bool = False, key: str | None = None
    ) -> list[Release]:
        """Every line of a payment proposal, or none."""
        path = f"/documents/{_segment(proposal_id)}/releases/batch"
        answer = self.request("POST", path, _given(paymentRef=payment_ref, forgotten=forgotten or None), key=key)
        return self._standing(answer, answer.read(Releases).items)

    def _standing(self, answer: Answer, releases: list[Release]) -> list[Release]:
        """A replay is the first answer and no new check, so it says RELEASED of what has been voided since."""
        if not answer.replayed:
            return releases
        try:
            now = map(Release.model_validate, self.pages(f"/documents/{releases[0].document_id}/releases"))
            standing = {each.release_id for each in now if each.state == "RELEASED"}
            if voided := [each.release_id for each in releases if each.release_id not in standing]:
                raise ReleaseVoided(voided)
        except ClientError as error:
            error.idempotency_key = answer.response.request.headers["idempotency-key"]
            raise
        return releases

    def void(self, release_id: Id, reason: str, *, key: str | None = None) -> Release:
        return self.request("POST", f"/releases/{_segment(release_id)}/void", {"reason": reason}, key=key).read(Release)

    def acknowledge(
        self,
        document_id: Id,
        state: str,
        *,
        event_id: Id,
        version_id: Id,
        downstream_ref: str | None = None,
        error_code: str | None = None,
        message: str | None = None,
        key: str | None = None,
    ) -> Acknowledgement:
        """`event_id` and `version_id` are those of the event that told of the approval."""
        body = _given(
            eventId=event_id,
            documentVersionId=version_id,
            state=state,
            downstreamRef=downstream_ref,
            errorCode=error_code,
            message=message,
        )
        path = f"/documents/{_segment(document_id)}/acknowledgements"
        return self.request("POST", path, body, key=key).read(Acknowledgement)

    def events(self, after: int = 0, *, epoch: int | None = None, limit: int = 200) -> Feed:
        """One page of the feed. Store its `next` and `stream_epoch`, and send them as `after` and `epoch`."""
        return self.request("GET", "/events", params={"after": after, "epoch": epoch, "limit": limit}).read(Feed)

    def document_events(self, document_id: Id, after: int = 0) -> Iterator[Event]:
        """A document's events that follow its sequence number `after`."""
        path = f"/documents/{_segment(document_id)}/events"
        while (page := self.request("GET", path, params={"after": after, "limit": 200}).read(Feed)).items:
            yield from page.items
            after = page.next


def is_loopback(address: httpx2.URL) -> bool:
    with suppress(ValueError):
        return ip_address(address.host).is_loopback
    return address.host == "localhost"


def _segment(value: Id) -> str:
    # A dot is quoted too, or ".." would climb out of the path.
    return quote(str(value), safe="").replace(".", "%2E")


def _given(**members: object) -> dict[str, object]:
    return {name: value for name, value in members.items() if value is not None}
