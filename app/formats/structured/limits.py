"""What the JSON and YAML readers both refuse, and how they say where."""

import re

from app.formats.encoding import line_at
from app.formats.errors import UnreadableFile, quoted

DEEPEST = 64
LARGEST_EXACT = 2**53 - 1

TOO_DEEP = f"Values are nested more than {DEEPEST} levels deep. Flatten them."
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def fault_on_line(line: int, column: int, message: str) -> UnreadableFile:
    return UnreadableFile(f"Line {line}, column {column}: {message}", line=line, column=column)


def fault_at(text: str, position: int, message: str) -> UnreadableFile:
    line_start = max(text.rfind("\n", 0, position), text.rfind("\r", 0, position))
    return fault_on_line(line_at(text, position), position - line_start, message)


def given_twice(key: str) -> str:
    return f"The key {quoted(key)} is given twice. Give it once."
