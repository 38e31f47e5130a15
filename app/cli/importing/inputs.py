"""What `attestary import` is given, checked before anything is sent. No message here quotes a token."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import httpx2
import typer

from app.cli.terminal import complain
from app.client.client import is_loopback
from app.dev.postgres import PostgresError, default_data_dir

_UNUSABLE = 2
_LONGEST_TOKEN = 16 * 1024
_BEARER_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]+")


def files_in(paths: Sequence[Path]) -> list[Path]:
    """Each file once: in the order given, and by name within a folder, where hidden entries are skipped."""
    if missing := [path for path in paths if not os.path.lexists(path)]:
        raise _unusable(*(f"Cannot find {path}. Check its name." for path in missing))
    seen: set[str] = set()
    if files := [file for path in paths for file in _walk(path, seen)]:
        return files
    raise _unusable("There are no files to send. Hidden files are skipped unless you name them.")


def _walk(start: Path, seen: set[str]) -> Iterator[Path]:
    waiting = [start]
    while waiting:
        path = waiting.pop()
        # Links are followed, and one may lead back to a folder above it.
        if (real := os.path.realpath(path)) in seen:
            continue
        seen.add(real)
        try:
            waiting += sorted((entry for entry in path.iterdir() if not entry.name.startswith(".")), reverse=True)
        except OSError:  # A file, or something whose result will say why it cannot be read.
            yield path


def access_token(token: str | None, file: Path | None) -> str:
    if token is not None and file is not None:
        raise _unusable("Give --token or --token-file, not both.")
    if token is None and file is None:
        token, name = os.environ.get("ATTESTARY_TOKEN"), os.environ.get("ATTESTARY_TOKEN_FILE")
        file = Path(name) if name and not token else None
    if file is not None:
        try:
            with file.open(encoding="utf-8-sig", errors="replace") as stream:
                token = stream.read(2 * _LONGEST_TOKEN)
        except OSError as error:
            # Without its name, which may be the token given to the wrong option.
            raise _unusable(f"Cannot read the token file ({error.strerror}). Check its name.") from None
    token = (token or "").strip().removeprefix("Bearer ")
    if not token:
        raise _unusable("There is no access token. Set ATTESTARY_TOKEN, or give --token-file.")
    if len(token) > _LONGEST_TOKEN or not _BEARER_TOKEN.fullmatch(token):
        raise _unusable("That is not an access token. Give the token alone, on one line and without quotes.")
    return token


def server_address(url: str | None, data_dir: Path | None) -> str:
    if url is not None and data_dir is not None:
        raise _unusable("Give --url or --data-dir, not both.")
    if url is None and data_dir is None:
        url = os.environ.get("ATTESTARY_URL") or None
    given = _announced_in(data_dir) if url is None else url
    try:
        server = httpx2.URL(given)
        server.host.encode("idna")
    except (httpx2.InvalidURL, UnicodeError):
        server = httpx2.URL()
    has_extras = server.userinfo or server.query or server.fragment or (server.port or 0) > 65535
    if server.scheme not in ("http", "https") or not server.host or has_extras:
        raise _unusable("Give the server's URL with no login or query, such as https://attestary.example.")
    if server.scheme == "http" and not is_loopback(server):
        complain(f"The token and the files travel to {server.host} unencrypted. Use https if it has that.")
    return str(server)


def text(argument: str) -> str:
    """A command line may hold bytes that are not UTF-8, which a URL cannot."""
    return os.fsencode(argument).decode(errors="replace")


def _announced_in(data_dir: Path | None) -> str:
    try:
        file = (data_dir or default_data_dir()) / "dev.json"
        url = str(json.loads(file.read_bytes())["url"])
    except (OSError, ValueError, LookupError, TypeError, PostgresError):
        raise _unusable(
            f"No `attestary dev` of yours is running in {data_dir or 'its default folder'}. "
            "Start it, or name the server with --url or ATTESTARY_URL."
        ) from None
    complain(f"Sending to the development server at {url}.")
    return url


def _unusable(*reasons: str) -> typer.Exit:
    for reason in reasons:
        complain(reason)
    return typer.Exit(_UNUSABLE)
