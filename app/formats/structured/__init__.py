"""JSON and YAML files, read into plain JSON values and written back.

In YAML, an unquoted value is text unless it is true, false, null, a whole number such as 42, or a number with both a
point and a signed exponent such as 1.5e+0. So NO, 010, 12:30, 2027-01-29 and 10000.00 stay as they were written.
"""

import json
import re

from app.formats.encoding import decode, evident_encoding
from app.formats.errors import EmptyFile
from app.formats.structured.json_reader import read_json
from app.formats.structured.limits import fault_at
from app.formats.structured.yaml_reader import read_yaml
from app.formats.structured.yaml_writer import write_yaml

__all__ = ["read_structured", "write_yaml"]

_MEANT_AS_JSON = re.compile(r'[\s\[]*(\{\s*|\[\s*)"')


def read_structured(data: bytes) -> object:
    text = decode(data, evident_encoding(data) or "utf-8", "Save the file as UTF-8.")
    if not text.strip():
        raise EmptyFile
    if text.lstrip().startswith(("{", "[")):
        try:
            return read_json(text)
        except json.JSONDecodeError as error:
            # YAML would accept much broken JSON, and read a forgotten value as null.
            if _MEANT_AS_JSON.match(text):
                raise fault_at(text, error.pos, f"This is not valid JSON: {error.msg.removesuffix(' at')}.") from None
    return read_yaml(text)
