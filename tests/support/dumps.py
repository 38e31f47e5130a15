"""What someone who steals a backup gets: pg_dump's output, and the stored objects."""

import re
import subprocess

from app.dev.postgres.binaries import find_binaries


def dump_of(deployment):
    """By table, its rows as pg_dump writes them."""
    (server,) = deployment.sql("select current_setting('server_version_num')::int / 10000 as major")
    command = [find_binaries(server.major, None) / "pg_dump", "--data-only", "--dbname", deployment.superuser_url]
    dump = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    return dict(re.findall(r"^COPY public\.(\w+) [^\n]*\n(.*?)^\\\.$", dump, re.MULTILINE | re.DOTALL))


def places_showing(deployment, *words):
    """The tables, and `storage`, where any of the words stands in clear. A dump has binary columns in hex."""
    forms = {
        form for word in words for case in (word, word.lower(), word.upper()) for form in (case, case.encode().hex())
    }
    places = dump_of(deployment)
    objects = [path for path in deployment.folder.rglob("*") if path.is_file()]
    places["storage"] = "".join(path.name + path.read_bytes().decode("latin-1") for path in objects)
    return {place for place, text in places.items() if any(form in text for form in forms)}
