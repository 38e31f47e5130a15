"""Every number that a cell's text could mean."""

import re
from decimal import Decimal

_SIGNED = re.compile(r"\((?P<bracketed>.+)\)|(?P<trailing>.*[0-9]) ?-|(?P<sign>[+-]?) ?(?P<digits>.+)")
_TO_ASCII = str.maketrans("−–－０１２３４５６７８９．，", "---0123456789.,")


def _spelling(point: str, grouping: str) -> re.Pattern[str]:
    in_threes = rf"[1-9][0-9]{{0,2}}(?P<mark>[{grouping} '’])[0-9]{{3}}(?:(?P=mark)[0-9]{{3}})*"
    in_lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if grouping == "," else ""
    return re.compile(rf"(?P<whole>[0-9]*|{in_threes}{in_lakhs})(?:[{point}](?P<fraction>[0-9]+))?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def number_readings(text: str) -> dict[str, Decimal]:
    """The value under each decimal separator that fits: "1,234" has two, "1,5" one and "1,2,3" none."""
    signed = _SIGNED.fullmatch(text.translate(_TO_ASCII)) if len(text) <= 60 else None
    if not signed:
        return {}
    digits = signed["digits"] or signed["bracketed"] or signed["trailing"]
    sign = "" if signed["sign"] in ("", "+") else "-"
    return {
        separator: Decimal(f"{sign}{re.sub('[^0-9]', '', match['whole']) or 0}.{match['fraction'] or ''}")
        for separator, spelling in _SPELLINGS.items()
        if (match := spelling.fullmatch(digits))
    }
