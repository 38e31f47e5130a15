"""What happens to a document that no rule matches."""

from typing import Literal

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Role
from app.kernel.model import Key, Model
from app.kernel.refusal import FieldError, Invalid, NotFound
from app.policy.rules.publication import serves_everywhere
from app.policy.service import current
from app.policy.store import live


class SelectionPolicy(Model):
    no_match_action: Literal["BLOCK_SUBMISSION", "USE_FALLBACK_TEMPLATE"]
    fallback_template_key: Key | None = None


def selection_policy(tx: Tx, document_type: str) -> SelectionPolicy:
    policy = current.policy(tx)
    if document_type not in policy.types:
        raise NotFound
    key = policy.fallbacks.get(document_type)
    return SelectionPolicy(
        no_match_action="USE_FALLBACK_TEMPLATE" if key else "BLOCK_SUBMISSION", fallback_template_key=key
    )


def set_selection_policy(tx: Tx, actor: Actor, document_type: str, wanted: SelectionPolicy) -> None:
    before = selection_policy(tx, document_type)
    actor.require(Role.POLICY_PUBLISHER, Role.TENANT_ADMIN)
    policy, key = current.policy(tx), wanted.fallback_template_key
    if (wanted.no_match_action == "USE_FALLBACK_TEMPLATE") != (key is not None):
        message = "USE_FALLBACK_TEMPLATE needs a fallbackTemplateKey, and BLOCK_SUBMISSION takes none."
        raise Invalid(errors=[FieldError("/fallbackTemplateKey", "fallback-mismatch", message)])
    if key and not serves_everywhere(policy, key, document_type):
        message = f"Publish a template {key!r} for {document_type}, in every legal entity, before naming it."
        raise Invalid(errors=[FieldError("/fallbackTemplateKey", "not-published", message)])
    if wanted != before:
        directory.change_configuration(tx)
        live.save_selection(tx, document_type, policy.live[key][None].template_id if key else None)
        facts = {"documentType": document_type, "before": before.to_json(), "after": wanted.to_json()}
        audit.record(
            tx, audit.of_configuration(tx), actor, [Fact("SELECTION_POLICY_CHANGED", "SELECTION_POLICY", None, facts)]
        )
