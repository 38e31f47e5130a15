"""What has been said and done about a document, across its rounds of approval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from app.attachments.model import Attachment
from app.attachments.service import records
from app.authz.model import Sight
from app.db.tx import Tx
from app.execution.model import Comment, Run
from app.execution.rules.comments import readable
from app.execution.service import runs
from app.intake.model import Seen
from app.kernel.actor import Actor
from app.queries import comments, sentences
from app.queries.history import Happening, history
from app.web import language, words

_MOST_ROUNDS, _AT_A_TIME = 20, 500
ENTRIES_PER_PAGE = 200


@dataclass(frozen=True, slots=True)
class Said:
    comment: Comment
    at: datetime
    run: Run
    files: list[Attachment]


@dataclass(frozen=True, slots=True)
class Entry:
    happening: Happening
    sentence: str


def rounds(tx: Tx, seen: Seen) -> list[Run]:
    """Newest first. An employee sees the round that approved their payslip, and nothing before it."""
    latest = runs.latest(tx, seen.document)
    found = [latest] if latest else []
    while found and seen.sight is Sight.FULL and len(found) < _MOST_ROUNDS:
        if (prior := found[-1].workflow.prior_instance_id) is None:
            break
        found.append(runs.load(tx, {prior: seen.document.id})[prior])
    return [run for run in found if run.sealed]


def conversation(tx: Tx, actor: Actor, seen: Seen, of: Sequence[Run]) -> list[Said]:
    may_read = readable(seen.document, actor, seen.sight)

    def all_of(run: Run) -> Iterator[comments.Dated]:
        after: tuple[datetime, UUID] | None = None
        while some := comments.of_run(tx, run, may_read, after, _AT_A_TIME):
            yield from some
            if len(some) < _AT_A_TIME:
                return
            after = some[-1].created_at, some[-1].comment.id

    found = [(run, each) for run in reversed(of) for each in all_of(run)] if may_read else []
    files = records.of_comments(tx, [each.comment.id for _, each in found])
    said = (Said(each.comment, each.created_at, run, files[each.comment.id]) for run, each in found)
    return sorted(said, key=lambda each: each.at)


def timeline(
    tx: Tx, actor: Actor, seen: Seen, of: Sequence[Run], after: int | None = None
) -> tuple[list[Entry], int | None]:
    if seen.sight is not Sight.FULL and not of:
        return [], None
    only = None if seen.sight is Sight.FULL else of[0].workflow.id
    found, last = history(tx, actor, seen, only, after, ENTRIES_PER_PAGE)
    names = {(run.workflow.id, step.key): words.step_name(step) for run in of for step in run.snapshot.steps}
    swedish = language.current.get() == "sv"

    def sentence(each: Happening) -> str:
        if key := each.facts.get("stepKey"):
            name = names.get((each.workflow_id or UUID(int=0), key)) or words.spelled(key)
            each = replace(each, facts=each.facts | {"stepKey": f"{'”' if swedish else '“'}{name}”"})
        return sentences.sentence(each, "sv" if swedish else "en")

    return [Entry(each, sentence(each)) for each in found], last


def happenings(
    tx: Tx, actor: Actor, seen: Seen, run: Run, shown: Sequence[Entry], later: int | None
) -> Iterator[Happening]:
    """All of the run's: those on the timeline's first page, which is `shown`, and those after it."""
    yield from (entry.happening for entry in shown if entry.happening.workflow_id == run.workflow.id)
    while later is not None:
        found, later = history(tx, actor, seen, run.workflow.id, later, _AT_A_TIME)
        yield from (each for each in found if each.workflow_id == run.workflow.id)
