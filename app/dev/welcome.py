"""What `attestary dev` suggests trying. The indented lines work when pasted into a shell that has curl."""

from pathlib import Path

from app.dev.demo.company import SLUG

_START = """
Attestary is ready at {url} (Ctrl-C stops it).
Open it in a browser:  {url}/app{home}
Read the mail it sent: {url}/dev/mail
Browse the API:        {url}/docs
URL for read-only SQL: {folder}/dev.json

In another terminal, define a way to sign in:

  token() {{ curl -s {url}/dev/token -H 'Content-Type: application/json' -d "$1" | cut -d'"' -f4; }}
"""
_WITH_DEMO = """
See what waits for Anna, who heads IT at the demo company:

  API={url}/v1/tenants/{slug}
  ANNA="Authorization: Bearer $(token '{{"subject": "anna"}}')"
  curl -s $API/inbox -H "$ANNA"

Approve her most urgent task:

  ITEM=$(curl -s "$API/inbox?limit=1" -H "$ANNA")
  TASK=$(echo "$ITEM" | grep -o '"taskId":"[^"]*' | cut -d'"' -f4)
  TAG=$(echo "$ITEM" | grep -o 'task:[0-9]*')
  curl -s -X POST $API/tasks/$TASK/approve -H "$ANNA" -H "If-Match: \\"$TAG\\"" -H "Idempotency-Key: $TASK"

Read the events, as the ERP does:

  curl -s $API/events -H "Authorization: Bearer $(token '{{"subject": "erp"}}')"

Others to sign in as: bo, fia, greta, hanna and petra approve; sam submits; admin keeps the directory.
"""
_WITHOUT_DEMO = """
Create a tenant:

  curl -s {url}/v1/tenants -H 'Content-Type: application/json' -H 'Idempotency-Key: first' \\
    -H "Authorization: Bearer $(token '{{"subject": "me", "scopes": ["platform"]}}')" \\
    -d '{{"slug": "acme", "displayName": "Acme", "admin": {{"ref": "me", "subject": "me", "displayName": "Me"}}}}'
"""


def welcome(url: str, folder: Path, *, has_demo: bool) -> list[str]:
    rest, home = (_WITH_DEMO, f"/{SLUG}") if has_demo else (_WITHOUT_DEMO, "")
    return (_START + rest).format(url=url, folder=folder, slug=SLUG, home=home).split("\n")
