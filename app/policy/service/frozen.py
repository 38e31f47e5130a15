"""The policy as it stands, and some versions beside it, noted down for work that outlasts a request."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from app.db.tx import Tx
from app.kernel.canonical import Json
from app.kernel.model import Model
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.service import current, types
from app.policy.store import versions


class FrozenPolicy(Model):
    """Published versions and type versions never change, so naming them is enough. A draft's content is copied."""

    type_versions: dict[str, int]
    windows: list[tuple[UUID, str | None]]
    fallbacks: dict[str, str]
    drafts: dict[UUID, Json]


def freeze(tx: Tx, drafts: Sequence[TemplateVersion]) -> FrozenPolicy:
    policy = current.policy(tx)
    return FrozenPolicy(
        type_versions={key: kind.version_no for key, kind in policy.types.items()},
        windows=[(version.id, entity) for live in policy.live.values() for entity, version in live.items()],
        fallbacks=dict(policy.fallbacks),
        drafts={draft.id: draft.source_json for draft in drafts},
    )


def thaw(tx: Tx, frozen: FrozenPolicy) -> tuple[Policy, Policy]:
    """The policy that was live, and what it would have been with the drafts published for every legal entity."""
    today = current.policy(tx).types
    kinds = {
        key: today[key] if today[key].version_no == version_no else types.find(tx, key, version_no)
        for key, version_no in frozen.type_versions.items()
    }
    by_id = versions.by_ids(tx, [*{version_id for version_id, _ in frozen.windows}, *frozen.drafts])
    live: dict[str, dict[str | None, TemplateVersion]] = {}
    for version_id, entity in frozen.windows:
        live.setdefault(by_id[version_id].template_key, {})[entity] = by_id[version_id]
    policy = Policy(kinds, live, frozen.fallbacks)
    drafts = (replace(by_id[version_id], source_json=source) for version_id, source in frozen.drafts.items())
    return policy, policy.with_versions(drafts)
