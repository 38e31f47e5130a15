"""Reading the policy: its templates, their versions, and what differs between two."""

from typing import Any

from starlette.responses import Response

from app.db.tx import Tx
from app.formats.structured import write_yaml
from app.kernel.actor import Actor
from app.policy.rules.diff import differences
from app.policy.service import current as policies
from app.policy.service import drafts, exchange
from app.web.language import N_
from app.web.page import Page
from app.web.pages.policy.common import VERSION, about, find_version, path_of, show, version_number
from app.web.routing import Pages

pages = Pages(roles=policies.READERS)
pages.nav(N_("Policy"), "/policy", group="manage", order=44)

_PAGE = 100
_EVERY = 100_000


@pages.get("/policy")
def list_templates(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        found = drafts.newest_of_each(tx, actor, page.query.get("after"), _PAGE + 1)
        return {
            "newest": found[:_PAGE],
            "cursor": found[_PAGE - 1].template_key if len(found) > _PAGE else None,
            "path_of": path_of,
            "edits": actor.holds(*policies.EDITORS),
        }

    return show(page, "policy/templates.html", query)


@pages.get("/policy/templates/{key}")
def list_template_versions(page: Page, key: str) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        versions = drafts.versions_of(tx, actor, key, 0, _EVERY)[::-1]
        return about(actor, versions[0]) | {"versions": versions, "path_of": path_of}

    return show(page, "policy/versions.html", query)


@pages.get(VERSION)
def read_template_version(page: Page, key: str, number: str) -> Response:
    return show(page, "policy/version.html", lambda tx, actor: about(actor, find_version(tx, actor, key, number)))


@pages.get(f"{VERSION}/export")
def export_template_version(page: Page, key: str, number: str) -> Response:
    kind: exchange.Format = "json" if page.query.get("format") == "json" else "yaml"
    file = page.read(lambda tx, actor: exchange.export(actor, find_version(tx, actor, key, number), kind))
    return page.download(file, f"{key}-v{number}.{kind}", f"application/{kind}")


@pages.get(f"{VERSION}/difference")
def diff_template_version(page: Page, key: str, number: str) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        version, asked = find_version(tx, actor, key, number), page.query.get("against")
        others = [each for each in drafts.versions_of(tx, actor, key, 0, _EVERY) if each.id != version.id]
        other = exchange.baseline(tx, actor, version, version_number(asked) if asked else None)
        if other and other.id == version.id:
            # The live version is compared with the one that it replaced.
            earlier = [each for each in others if each.published_at and each.version_no < version.version_no]
            other = earlier[-1] if earlier else None
        found = differences(other.source_json if other else None, version.source_json)
        return about(actor, version) | {"other": other, "others": others[::-1], "found": found, "written": _written}

    return show(page, "policy/difference.html", query)


def _written(value: object) -> str:
    return value if isinstance(value, str) else write_yaml(value).removesuffix("...\n").strip()
