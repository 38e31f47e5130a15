"""The policy that is live."""

from app.db.cache import StampedCache
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Role
from app.policy.model.policy import Policy
from app.policy.store import live

EDITORS = (Role.POLICY_EDITOR, Role.POLICY_PUBLISHER)
READERS = (*EDITORS, Role.TENANT_ADMIN, Role.AUDITOR)

_policies: StampedCache[Policy] = StampedCache()


def policy(tx: Tx) -> Policy:
    return _policies.get(tx, directory.roster(tx).tenant.configuration_stamp, lambda: live.load(tx))
