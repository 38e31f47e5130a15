"""Changes to one entry, role or group. Each is a sync, whose faults are pointed back at the body that was sent."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from app.db.tx import Tx
from app.directory.model.changes import SyncPlan
from app.directory.model.entries import RoleGrant
from app.directory.rules import holders
from app.directory.service import current
from app.directory.service.sync import Run
from app.kernel.actor import Actor, Role
from app.kernel.canonical import Json
from app.kernel.refusal import FieldError, Invalid, Refusal, require_valid


def put_entry(tx: Tx, actor: Actor, section: str, ref: str, body: Json, run: Run) -> SyncPlan:
    actor.require(Role.TENANT_ADMIN)
    errors = []
    if body.get("ref", ref) != ref:
        errors.append(FieldError("/ref", "immutable", "This differs from the ref in the address. Leave it out."))
        # Only to learn of the other faults: nothing may be staged, or even locked, for a request that is refused.
        run = replace(run, dry=True)
    try:
        with _pointing(lambda path: path[2:] if path[0] == section else []):
            plan = run(tx, actor, {section: [body | {"ref": ref}]})
    except Invalid as refusal:
        raise Invalid(errors=[*errors, *refusal.errors]) from None
    require_valid(errors)
    return plan


def put_settings(tx: Tx, actor: Actor, body: Json, run: Run) -> SyncPlan:
    with _pointing(lambda path: path[1:]):
        return run(tx, actor, {"settings": body})


def replace_role(tx: Tx, actor: Actor, role_key: str, wanted: Sequence[tuple[str, RoleGrant]], run: Run) -> SyncPlan:
    refs = _available(tx, actor, [ref for ref, _ in wanted])
    return _replace(tx, actor, refs, holders.with_role(current.roster(tx), role_key, wanted), run)


def replace_group(tx: Tx, actor: Actor, group_ref: str, refs: Sequence[str], run: Run) -> SyncPlan:
    return _replace(
        tx, actor, refs, holders.with_group(current.roster(tx), group_ref, _available(tx, actor, refs)), run
    )


def _available(tx: Tx, actor: Actor, refs: Sequence[str]) -> Sequence[str]:
    actor.require(Role.TENANT_ADMIN)
    require_valid(holders.unavailable(current.roster(tx), refs))
    return refs


def _replace(tx: Tx, actor: Actor, refs: Sequence[str], members: list[Json], run: Run) -> SyncPlan:
    places = defaultdict(list)
    for index, ref in enumerate(refs):
        places[ref].append(str(index))

    def in_body(path: list[str]) -> list[str]:
        items = places[members[int(path[1])]["ref"]]
        if path[2:3] == ["roles"] and len(path) > 3 and int(path[3]) < len(items):
            return ["items", items[int(path[3])], *path[4:]]
        return ["items", *items[:1]]

    with _pointing(in_body):
        return run(tx, actor, {"members": members})


@contextmanager
def _pointing(in_body: Callable[[list[str]], list[str]]) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.errors = tuple(
            replace(error, pointer="".join(f"/{part}" for part in in_body(error.pointer.split("/")[1:])))
            for error in refusal.errors
        )
        raise
