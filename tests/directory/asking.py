"""Short ways to ask the directory."""

from pathlib import Path
from urllib.parse import quote

from tests.support.company import ok
from tests.support.policies import money

EXAMPLES = Path(__file__).parents[2] / "examples" / "imports"


def person(ref, **fields):
    return {"ref": ref, "subject": ref, "displayName": ref.title(), **fields}


def grant(ref, member, amount, **fields):
    return {"ref": ref, "memberRef": member, "maximumAmount": money(amount), **fields}


def rate(day, source, target, value):
    return {"date": day, "from": source, "to": target, "rate": value}


def tries_to_sync(by, **sections):
    return by.post("/directory/sync", sections)


def entry(company, path, ref, **params):
    return ok(company.admin.get(f"{path}/{quote(ref, safe='')}", **params))


def listed(company, path, **params):
    """Every page."""
    page = ok(company.admin.get(path, **params))
    items = page["items"]
    while page["nextCursor"]:
        page = ok(company.admin.get(path, **params, cursor=page["nextCursor"]))
        items += page["items"]
    return items


def refs(company, path, **params):
    return [item["ref"] for item in listed(company, path, **params)]


def faults(response, status=422):
    assert response.status_code == status, response.text
    return {(error["pointer"], error["code"]) for error in response.json()["errors"]}


def upload(company, path, data, by="admin", **options):
    content = data.encode() if isinstance(data, str) else data
    return getattr(company, by).post(f"{path}/import", content=content, params=options)
