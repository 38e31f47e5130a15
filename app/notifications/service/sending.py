"""The job behind a notification: judge it afresh and commit, send outside any transaction, then record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from uuid import UUID

import structlog

from app.authz.service import DELEGATION_BEGINS
from app.db import jobs
from app.db.database import Database
from app.db.jobs import Handler, Job
from app.db.tx import Tx
from app.directory.model.standing import DEFAULT_REGION
from app.directory.service import current as directory
from app.execution.service import runs
from app.kernel.refusal import Unavailable
from app.kernel.telemetry import metrics, traces
from app.notifications import store
from app.notifications.channels import chat, mail
from app.notifications.model import NUDGES, Kind, Message, Notification, NotSent, State
from app.notifications.rules import audience, timing
from app.notifications.rules.composing import Composer, one_line
from app.notifications.service import digests, planning, preferences, queue
from app.outbox.egress.client import Egress
from app.policy.service import current as policies
from app.queries import downstream

log = structlog.get_logger()

# A little over a day in all, which the jobs' own retries would not last.
RETRIES = tuple(timedelta(minutes=minutes) for minutes in (0.25, 1, 5, 15, 30, 60, 120, 240, 480, 720))
# Or each of a hanging chat's messages would take one of the threads that all chats share.
CHAT_REST = timedelta(minutes=1)
KEPT_FOR = timedelta(days=30)

_LOOK_AGAIN = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Post:
    """The ways out of this deployment."""

    # Where links point.
    public_url: str | None
    mailer: mail.Mailer | None = None
    egress: Egress = field(default_factory=Egress)
    region: str = DEFAULT_REGION


def handlers(post: Post) -> Mapping[str, Handler]:
    return {
        **dict.fromkeys(queue.JOB_KINDS.values(), partial(_deliver, post)),
        DELEGATION_BEGINS: lambda db, job: db.run(
            job.tenant_id, lambda tx: planning.plan_for_delegate(tx, job, can_mail=post.mailer is not None)
        ),
    }


def _deliver(post: Post, db: Database, job: Job) -> None:
    failure = None
    try:
        send = db.run(job.tenant_id, lambda tx: _prepare(tx, post, job))
        if send is None:
            return
        with traces.span("send notification"):
            send()
    except (jobs.LeaseLost, Unavailable):
        raise
    except NotSent as error:
        failure = error
    except Exception as error:
        # Left to the job's own retries, it would end as a notification that waits for ever, unseen.
        log.error("notification_crashed", job_id=str(job.id), exc_info=error)
        failure = NotSent("internal-error")
    db.run(job.tenant_id, lambda tx: _record(tx, job, failure))


def _prepare(tx: Tx, post: Post, job: Job) -> Callable[[], None] | None:
    notification = _waiting(tx, job)
    if notification is None:
        return None
    roster, kind = directory.roster(tx), Kind(notification.kind)
    # What a tenant that has moved left behind is out of date, and its new region sends its own messages.
    if roster.tenant.status == "SUSPENDED" or roster.tenant.home_region != post.region:
        jobs.postpone(tx, job, tx.now + _LOOK_AGAIN)
        return None
    member = roster.by_id[notification.recipient_membership_id]
    choices = store.choices(tx, [member.membership_id])[member.membership_id]
    zone = timing.zone_of(choices.preferences, roster)
    if post.public_url is None:
        raise NotSent("no-public-url", lasting=True)
    composer = Composer(member, choices.preferences.language, zone, roster, policies.policy(tx).types, post.public_url)
    if not roster.is_active(member, tx.now) or roster.tenant.status == "CLOSED":
        message: Message | str = "recipient-inactive"
    elif notification.channel not in timing.channels(kind, member, choices):
        message = "turned-off"
    elif notification.channel == "EMAIL" and post.mailer is None:
        message = "no-mail-server"
    else:
        message = _message(tx, notification, composer)
    if isinstance(message, str):
        _finish(tx, job, notification, "DROPPED", notification.attempt_count, message)
        return None
    if until := timing.held_until(kind, notification.channel, choices, zone, tx.now):
        store.delay(tx, notification.id, until, notification.attempt_count, notification.cause)
        jobs.postpone(tx, job, until)
        return None
    if notification.channel == "CHAT" and choices.chat:
        url = preferences.chat_url(tx, member.membership_id)
        return partial(chat.post, post.egress, choices.chat.format, url, message)
    assert post.mailer is not None
    recipient = mail.Mailbox(one_line(member.display_name), mail.usable(member.email or ""))
    return partial(post.mailer.send, recipient.address, mail.written(message, post.mailer.sender, recipient, tx.now))


def _message(tx: Tx, notification: Notification, composer: Composer) -> Message | str:
    """The message, or why there is no longer a reason for it."""
    kind, workflow_id = Kind(notification.kind), notification.workflow_instance_id
    if kind is Kind.DIGEST:
        tasks, more = digests.waiting(tx, composer.reader)
        return composer.digest(notification, tasks, more=more) if tasks else "nothing-waiting"
    if not (workflow_id and notification.document_id):
        return composer.test(notification)
    run = runs.load(tx, {workflow_id: notification.document_id})[workflow_id]
    if notification.recipient_membership_id not in audience.of(kind, notification.subject_id, run, runs.world(tx)):
        return "outdated"
    case_id = notification.subject_id if kind is Kind.REMEDIATION else None
    if case_id and downstream.case_has_ended(tx, notification.document_id, case_id):
        return "outdated"
    if kind in NUDGES and store.has_later_nudge(tx, notification):
        return "superseded"
    return composer.about(notification, run)


def _record(tx: Tx, job: Job, failure: NotSent | None) -> None:
    notification = _waiting(tx, job)
    if notification is None:
        return
    attempts = notification.attempt_count + 1
    if failure is None:
        _finish(tx, job, notification, "SENT", attempts, None)
        return
    about = {"tenant_id": tx.tenant_id, "notification_id": notification.id, "channel": notification.channel}
    # Whoever asked for a test is waiting for its result, and cannot ask again until it has one.
    if failure.lasting or attempts > len(RETRIES) or notification.kind == Kind.TEST:
        _finish(tx, job, notification, "FAILED", attempts, failure.code)
        log.error("notification_failed", **about, cause=failure.code)
    else:
        due_at = tx.now + RETRIES[attempts - 1]
        store.delay(tx, notification.id, due_at, attempts, failure.code)
        jobs.postpone(tx, job, due_at)
        if notification.channel == "CHAT":
            store.rest_chat(tx, notification.recipient_membership_id, tx.now + CHAT_REST)
        tx.after_commit.append(metrics.NOTIFICATIONS.labels(notification.channel.lower(), "retried").inc)
        log.warning("notification_attempt_failed", **about, cause=failure.code)


def _waiting(tx: Tx, job: Job) -> Notification | None:
    notification = store.lock(tx, UUID(job.payload["notificationId"]))
    return notification if notification and notification.state == "WAITING" else None


def _finish(tx: Tx, job: Job, notification: Notification, state: State, attempts: int, cause: str | None) -> None:
    if state == "SENT":
        jobs.complete(tx, job)
    else:
        # It may be queued again. Postponing first proves that this worker still holds the job.
        jobs.postpone(tx, job, tx.now)
        queue.stop(tx, notification)
    store.finish(tx, notification.id, state, attempts, cause)
    tx.after_commit.append(metrics.NOTIFICATIONS.labels(notification.channel.lower(), state.lower()).inc)
    store.forget(tx, notification.recipient_membership_id, tx.now - KEPT_FOR)
    if notification.kind == Kind.DIGEST:
        digests.follow(tx, notification)
