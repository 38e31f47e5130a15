"""JSON values, written as YAML."""

import math
import re

import yaml


def write_yaml(value: object) -> str:
    """YAML from which `read_structured`, and any other YAML reader, gets the same JSON value."""
    return yaml.dump(value, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=120)


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


# Texts that some other YAML reader would take for a number or a boolean, beyond those PyYAML quotes by itself.
_MISTAKABLE = re.compile(r"[-+.]?[0-9.].*|[yYnN]")


def _text_node(writer: _Writer, text: str) -> yaml.ScalarNode:
    # Only double quotes can escape the characters that YAML takes for line breaks.
    style = '"' if _MISTAKABLE.fullmatch(text) or not text.isprintable() else None
    return writer.represent_scalar("tag:yaml.org,2002:str", text, style=style)


def _fraction_node(writer: _Writer, number: float) -> yaml.ScalarNode:
    if not math.isfinite(number):
        raise ValueError(f"{number} is not a JSON value")
    digits, _, exponent = repr(number).partition("e")
    written = f"{digits if '.' in digits else digits + '.0'}e{int(exponent or 0):+d}"
    return writer.represent_scalar("tag:yaml.org,2002:float", written)


_Writer.add_representer(str, _text_node)
_Writer.add_representer(float, _fraction_node)
