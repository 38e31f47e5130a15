"""The one page about a document, for whoever may see it. It offers what the rules would allow its reader."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.attachments import previews
from app.attachments import rules as file_rules
from app.attachments.service import records
from app.authz.model import Sight
from app.db.tx import Tx
from app.directory.service import current as directory
from app.downstream.payments.service import reading
from app.execution.model import Run, Task, TaskState
from app.execution.rules import actions, handover
from app.execution.rules.blocked import obstacles
from app.execution.rules.comments import readable
from app.execution.rules.standing import tasks_for
from app.execution.service import runs, sight
from app.intake.model import Draft, Seen
from app.intake.rules import rights
from app.intake.rules.differences import Difference, differences
from app.intake.rules.search import Summary, summary
from app.intake.service import access
from app.kernel.actor import Actor, Role
from app.policy.model.content import Content
from app.queries.history import Happening
from app.web import briefs
from app.web.language import _, explain, explain_code
from app.web.page import Page
from app.web.pages.inbox.inbox import filters_of
from app.web.pages.review import contents, story
from app.web.pages.review.contents import Change
from app.web.routing import Pages

pages = Pages()

_LINES_AT_FIRST = 50


@dataclass(frozen=True, slots=True)
class Mine:
    """The reader's task."""

    brief: briefs.TaskBrief
    allowed: set[str]
    # Why it cannot be approved now, if it cannot.
    hindrance: list[str]
    needs_comment: bool


@pages.get("/documents/{document_id:uuid}")
def show_document(page: Page, document_id: UUID, task_id: UUID | None = None) -> Response:
    preferred = str(task_id or page.query.get("task"))

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        seen = sight.read_document(tx, actor, document_id)
        document, full, world = seen.document, seen.sight is Sight.FULL, runs.world(tx)
        rounds = story.rounds(tx, seen)
        run = rounds[0] if rounds else None
        draft = access.draft_of(tx, document_id) if full else None
        entries, later = story.timeline(tx, actor, seen, rounds)
        said = story.conversation(tx, actor, seen, rounds)
        possible = actions.on_document(document, actor, has_draft=draft is not None) if full else {}
        on_run = actions.on_run(run, actor, world) if run and full else {}
        live = run if run and full and run.workflow.is_live else None
        return _of_content(tx, page, seen, draft, run) | {
            "document": document,
            "full": full,
            "draft": draft,
            "run": run,
            "mine": live and _mine(tx, actor, live, preferred),
            "allowed": _open(possible) | _open(on_run),
            "movable": _movable(tx, actor, live) if live else set(),
            "obstacles": obstacles(live, world) if live else [],
            "said": said,
            "rejection": _rejection(said, run) if run and document.state != "APPROVED" else None,
            "refused_draft": draft and draft.refusal and explain_code(draft.refusal.code, draft.refusal.detail),
            "visibilities": readable(document, actor, seen.sight),
            "reworded": _reworded(tx, story.happenings(tx, actor, seen, live, entries, later)) if live else [],
            "entries": entries,
            "later": later,
            "acknowledgement": run and runs.acknowledgement_of(tx, run),
            "downstream": reading.overview(tx, actor, document) if full else None,
            "administers": full and actor.holds(Role.WORKFLOW_ADMIN, entity=document.legal_entity_ref),
            "keeps": full and rights.keeps(actor, document),
            "audits": full and actor.holds(Role.AUDITOR, entity=document.legal_entity_ref),
        }

    return page.render("review/document.html", filters=filters_of(page), **page.read(query))


@pages.get("/documents/{document_id:uuid}/history")
def show_history(page: Page, document_id: UUID) -> Response:
    after = page.unseal("history", page.query.get("after"))

    def query(tx: Tx, actor: Actor) -> tuple[list[story.Entry], int | None]:
        seen = sight.read_document(tx, actor, document_id, "HISTORY")
        return story.timeline(tx, actor, seen, story.rounds(tx, seen), after)

    entries, last = page.read(query)
    cursor = last and page.seal("history", last)
    return page.render("review/history.html", document_id=document_id, entries=entries, cursor=cursor)


def _open(possible: actions.Actions) -> set[str]:
    return {name for name, refusal in possible.items() if refusal is None}


def _of_content(tx: Tx, page: Page, seen: Seen, draft: Draft | None, run: Run | None) -> dict[str, Any]:
    document, roster = seen.document, directory.roster(tx)
    shown = draft or access.current_version(tx, document)
    content, version_no = shown and shown.content, document.current_version_no + (draft is not None)
    plain = content.to_json() if content else {}
    if run and not draft:
        about = briefs.of_run(tx, run)
    else:
        told = summary(content) if content else Summary()
        about = briefs.of_summary(tx, document, told)
        about = replace(about, amounts=about.amounts or (content.routing_amount(sum_of_lines=True) if content else ()))
    files = records.of_version(tx, document.id, version_no)
    usable = [file for file in files if file.filename and not file_rules.against_using([file])]
    drawable = {file.id: file for file in usable if file.detected_media_type in previews.MEDIA_TYPES}
    compares = content and seen.sight is Sight.FULL and version_no > 1
    return {
        "about": about,
        "erased": content is None,
        "version_no": version_no,
        "facts": contents.facts(plain, roster),
        "lines": contents.lines(plain, roster, None if page.query.get("lines") else _LINES_AT_FIRST),
        "line_count": len(plain.get("lines", ())),
        "files": files,
        "previewed": next(iter(drawable.values()), None),
        "drawable": drawable,
        "changes": _changes(tx, seen, content, version_no) if content and compares else None,
    }


def _changes(tx: Tx, seen: Seen, content: Content, version_no: int) -> list[Change] | None:
    before = access.version(tx, seen, version_no - 1).content
    if before is None:
        return None
    found = contents.changes(differences(before, content), before.to_json(), content.to_json(), directory.roster(tx))
    old, new = (
        {file.id: file.filename or "" for file in records.of_version(tx, seen.document.id, number)}
        for number in (version_no - 1, version_no)
    )
    files = [Change(_("File"), old.get(key, ""), new.get(key, "")) for key in old | new if (key in old) != (key in new)]
    return [*found, *files]


def _rejection(said: list[story.Said], run: Run) -> story.Said | None:
    """What ended this round or the one before it, which whoever corrects or decides anew must have read."""
    recent = (run.workflow.id, run.workflow.prior_instance_id)
    ended = (
        each for each in reversed(said) if each.run.workflow.id in recent and each.run.workflow.state == "REJECTED"
    )
    return next((each for each in ended if each.comment.comment_type == "REJECTION"), None)


def _reworded(tx: Tx, happenings: Iterable[Happening]) -> list[Change]:
    """A correction of wording seals no new version, so it stands beside the one that is shown."""
    told = (
        Difference.model_validate(change)
        for each in happenings
        if each.type == "DOCUMENT_CORRECTED"
        for change in each.facts.get("changes", ())
    )
    return list(contents.changes(told, {}, {}, directory.roster(tx)))


def _mine(tx: Tx, actor: Actor, run: Run, preferred: str) -> Mine | None:
    world = runs.world(tx)
    waiting = [task for task in tasks_for(run, actor.membership_id, world) if task.state == TaskState.ACTIONABLE]
    possible = {task.id: actions.on_task(run, task, actor, world) for task in waiting}

    def rank(task: Task) -> tuple[bool, bool]:
        return str(task.id) != preferred, possible[task.id]["REJECT"] is not None

    if (task := min(waiting, key=rank, default=None)) is None:
        return None
    refusal = None if run.investigation else possible[task.id]["APPROVE"]
    return Mine(
        briefs.of_task(tx, actor, run, task),
        _open(possible[task.id]),
        explain(refusal) if refusal else [],
        run.plan_of(run.step_of(task)).require_comment,
    )


def _movable(tx: Tx, actor: Actor, run: Run) -> set[UUID]:
    """The tasks that the reader may hand over."""
    world = runs.world(tx)
    open_tasks = (task for task in run.tasks.values() if task.is_open)
    return {task.id for task in open_tasks if handover.against_reassigning(run, task, actor, world) is None}
