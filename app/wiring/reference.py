"""docs/operations/settings.md, written from the settings class."""

from app.wiring.settings import Settings, variable

_PAGE = """\
# Settings

<!-- Generated from app/wiring/settings.py by `make openapi`. -->

All settings are environment variables. An empty one counts as unset. A command that finds some missing or unsafe
names them all and exits with status 1; [Operations](../operations.md) lists what is refused. A name that is close to
one of these, but is not one, is logged as `unknown_setting`.

| Variable | Default | Meaning |
|---|---|---|
{rows}

## Only for development and tests

| Variable | Meaning |
|---|---|
| `ATTESTARY_POSTGRES_MAJOR` | The embedded server's version, from 15. By default the newest installed, else 18 |
| `ATTESTARY_TEST_DATABASE_URL` | A superuser's URL. The tests use that server and start none |
| `ATTESTARY_TEST_KAFKA_BOOTSTRAP_SERVERS` | The tests use that broker and start none |
| `ATTESTARY_TEST_SCANNER` | The tests use that clamd, except those that must stop or misconfigure one |
"""


def settings_page() -> str:
    rows = (
        f"| `{variable(name)}` | {'none' if field.default in (None, ()) else f'`{field.default}`'} "
        f"| {' '.join((field.description or '').split())} |"
        for name, field in Settings.model_fields.items()
    )
    return _PAGE.format(rows="\n".join(rows))
