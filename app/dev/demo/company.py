"""The demo company of `attestary dev`, made over the API. Each part is skipped if it is there, so a start resumes."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Literal

from app.dev.client import Client, Member
from app.dev.demo.documents import SYSTEM, Player
from app.dev.demo.files import EXAMPLES, HERE, examples_in, read_yaml
from app.kernel.canonical import Json
from app.kernel.clock import rfc3339, system_clock, to_milliseconds
from app.wiring.database import connect

SLUG = "demo"
_NAME = "Acme (demo company)"
_AGE_DAYS = 21
# Submitted last, so it tells that all the rest is there. What people have changed since is then left alone.
_LAST = "payslip"

# Each act of documents.yaml seals a version, decides a task or asks a question.
_PROGRESS = """
    select t.display_name, d.external_ref, d.id::text, d.current_version_no + (
               select count(*) from workflow_instances w join (
                   select workflow_instance_id from workflow_decisions where task_snapshot_id is not null
                   union all select workflow_instance_id from workflow_investigations
               ) act on act.workflow_instance_id = w.id
                where w.tenant_id = t.id and w.document_id = d.id)
      from tenants t left join documents d on d.tenant_id = t.id and d.external_system = %s
     where slug = %s
"""


@dataclass
class PastClock:
    """Lets the company have a history, so that some of its work is overdue and some long done."""

    days_ago: float = _AGE_DAYS

    def __call__(self) -> datetime:
        return to_milliseconds(system_clock() - timedelta(days=self.days_ago))


def demo_state(operator_url: str) -> Literal["absent", "partial", "complete", "taken"]:
    """`taken` means that someone has made a tenant of their own under the slug."""
    name, _, done = _progress(operator_url)
    if done.get(_LAST):
        return "complete"
    return "absent" if name is None else "partial" if name == _NAME else "taken"


def create_company(client: Client, operator_url: str, clock: PastClock) -> None:
    """`clock` is the one that the client's API goes by."""
    name, ids, done = _progress(operator_url)
    if name is None:
        client.create_tenant(SLUG, _NAME, {"ref": "admin", "subject": "admin", "displayName": "Acme Administrator"})
    sign_in, script = cache(partial(client.sign_in, SLUG)), read_yaml(HERE / "documents.yaml")
    player = Player(script, sign_in, system_clock().date(), ids)
    directory = read_yaml(EXAMPLES / "directory.yaml")
    # A rate serves for only a few days. Yesterday in UTC has begun in every time zone.
    days = [str(player.today - timedelta(days=ago)) for ago in range(1, _AGE_DAYS + 5, 6)]
    rates = [rate | {"date": day} for day in days for rate in directory["exchangeRates"]]
    if ids:
        sign_in("admin").post("/directory/sync", {"exchangeRates": rates})
    else:
        more = {section: directory[section] + script[section] for section in ("members", "costCenters")}
        sign_in("admin").post("/directory/sync", directory | more | {"exchangeRates": rates})
        for example in examples_in("document-types"):
            sign_in("petra").put(f"/document-types/{example['typeKey']}", example["definition"])
        _publish_policies(sign_in("paula"), sign_in("petra"))
    for entry, act in player.acts_left(done):
        clock.days_ago = float(act["ago"])
        if entry["ref"] == _LAST:
            away = script["delegation"]
            _delegate(sign_in(away["from"]), sign_in(away["to"]), away, clock())
            sign_in("admin").post("/directory/sync", {"members": [{"ref": script["leaver"], "status": "ENDED"}]})
        player.play(entry, act)


def _progress(operator_url: str) -> tuple[str | None, dict[str, str], dict[str, int]]:
    """The tenant's name, and by external reference each document's id and how many of its acts are done."""
    with connect(operator_url) as operator:
        rows = operator.execute(_PROGRESS, [SYSTEM, SLUG]).fetchall()
    documents = [row for row in rows if row[1]]
    return rows[0][0] if rows else None, {row[1]: row[2] for row in documents}, {row[1]: row[3] for row in documents}


def _delegate(delegator: Member, delegate: Member, away: Json, now: datetime) -> None:
    if not delegator.get("/delegations")["items"]:
        people = {
            "delegatorMembershipId": delegator.get("/me")["membershipId"],
            "delegateMembershipId": delegate.get("/me")["membershipId"],
        }
        window = {"validFrom": rfc3339(now), "validUntil": rfc3339(now + timedelta(days=away["days"]))}
        delegator.post("/delegations", people | window | {"scope": {}, "reason": away["reason"]})


def _publish_policies(editor: Member, publisher: Member) -> None:
    known = {version["templateKey"]: version for version in editor.get("/templates", limit=200)["items"]}
    for definition in examples_in("policies"):
        body = {"definition": definition, "changeNote": "From the examples."}
        version = known.get(definition["templateKey"]) or editor.post("/templates", body)
        if version["status"] == "DRAFT":
            publisher.publish(version)
