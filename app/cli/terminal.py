"""Writing lines that may hold text from a file. It stays text: no markup is read and no control character sent."""

import json
import sys
from typing import TextIO

# The exit status after SIGINT or SIGTERM.
INTERRUPTED = 130


def say(line: str = "") -> None:
    _write(sys.stdout, line)


def say_json(document: object) -> None:
    for line in json.dumps(document, indent=2).splitlines():
        say(line)


def complain(line: str) -> None:
    _write(sys.stderr, line)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _write(stream: TextIO, line: str) -> None:
    shown = "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in line)
    encoding = stream.encoding or "utf-8"
    stream.write(shown.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()
