"""Turning a tenant's events into waiting notifications."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from app.authz.rules.actors import as_absent
from app.db import jobs
from app.db.tx import Tx
from app.execution.model import Run, World
from app.execution.service import runs
from app.kernel.ids import derived_id
from app.notifications import store
from app.notifications.model import ABOUT_A_TASK, Choices, Kind, Notification
from app.notifications.rules import audience, occasions, timing
from app.notifications.service import queue
from app.outbox.model import Claim, Outgoing
from app.queries import inbox

TASKS_PER_TURN = 100


@dataclass(frozen=True, slots=True)
class _Telling:
    # None for what a delegation brings.
    event: Outgoing | None
    run: Run
    kind: Kind
    subject_id: UUID | None
    member_id: UUID


def plan(tx: Tx, claims: Sequence[Claim], *, can_mail: bool) -> None:
    """The same events may be planned again: a notification's id comes from what it tells, and to whom."""
    if not (can_mail or store.anyone_has_a_chat(tx)):
        return
    world = runs.world(tx)
    _queue(tx, list(_tellings(tx, claims, world)), world, can_mail=can_mail)


def plan_for_delegate(tx: Tx, job: jobs.Job, *, can_mail: bool) -> None:
    """A delegation has begun. No event tells its delegate of the tasks that were open already."""
    world, place = runs.world(tx), job.payload.get("after")
    delegate = as_absent(world.roster.by_id[UUID(job.payload["delegateId"])], world.now)
    after = (datetime.fromisoformat(place[0]), UUID(place[1])) if place else None
    items, after = inbox.inbox(tx, delegate, inbox.Filter(source="delegated"), "actionable", after, TASKS_PER_TURN)
    tellings = [
        _Telling(None, item.run, Kind.ASSIGNMENT, item.task.id, delegate.membership_id)
        for item in items
        if item.delegation and str(item.delegation.id) == job.payload["delegationId"]
    ]
    _queue(tx, tellings, world, can_mail=can_mail)
    if after is None:
        jobs.complete(tx, job)
    else:
        jobs.postpone(tx, job, tx.now, job.payload | {"after": [after[0].isoformat(), str(after[1])]})


def _queue(tx: Tx, tellings: Sequence[_Telling], world: World, *, can_mail: bool) -> None:
    choices = store.choices(tx, list({each.member_id for each in tellings})) if tellings else {}
    wanted = (each for telling in tellings for each in _notifications(tx, telling, choices[telling.member_id], world))
    queue.add(tx, [each for each in wanted if can_mail or each.channel != "EMAIL"])


def _tellings(tx: Tx, claims: Sequence[Claim], world: World) -> Iterator[_Telling]:
    events = [(claim.document_id, event, json.loads(event.body)) for claim in claims for event in claim.events]
    of_runs = [
        (document_id, event, body) for document_id, event, body in events if body["aggregate"]["type"] == "WORKFLOW"
    ]
    loaded = runs.load(tx, {UUID(body["aggregate"]["id"]): document_id for document_id, _, body in of_runs})
    for _, event, body in of_runs:
        run = loaded[UUID(body["aggregate"]["id"])]
        for kind, subject_id in occasions.of_event(body, run):
            for member_id in audience.of(kind, subject_id, run, world):
                yield _Telling(event, run, kind, subject_id, member_id)


def _notifications(tx: Tx, telling: _Telling, choices: Choices, world: World) -> Iterator[Notification]:
    run, kind, member_id, preferences = telling.run, telling.kind, telling.member_id, choices.preferences
    zone = timing.zone_of(preferences, world.roster)
    task = run.tasks[telling.subject_id] if kind in ABOUT_A_TASK and telling.subject_id else None
    pace = timing.pace(kind, run, task, preferences, zone, world.now) if task else "NOW"
    # Someone hears once that a task is theirs, whichever events say so.
    if task and kind in (Kind.ASSIGNMENT, Kind.ESCALATION):
        source, label = task.id, ""
    else:
        assert telling.event is not None
        source, label = telling.event.id, f"{kind} {telling.subject_id}"
    for channel in timing.channels(kind, world.roster.by_id[member_id], choices):
        if pace == "DIGEST":
            yield queue.for_member(tx, Kind.DIGEST, member_id, channel, timing.next_digest(preferences, zone, tx.now))
        elif pace == "NOW":
            yield Notification(
                id=derived_id(source, f"notification {member_id} {channel} {label}"),
                recipient_membership_id=member_id,
                channel=channel,
                kind=kind,
                created_at=tx.now,
                due_at=tx.now,
                document_id=run.document.id,
                workflow_instance_id=run.workflow.id,
                subject_id=telling.subject_id,
                event_sequence=telling.event.sequence if telling.event else None,
                clearance=run.document.clearance,
            )
