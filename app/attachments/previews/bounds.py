"""How large a file and its preview may be."""

import math

MAX_PAGES = 10_000
MAX_SOURCE_PIXELS = 80_000_000
# By area, since a bound on the longer side alone would make a till receipt too narrow to read.
MAX_PIXELS = 3_000_000
MAX_SIDE = 8_000


def fitted(width: float, height: float) -> tuple[int, int]:
    """The same shape in whole pixels, made smaller if it has to be."""
    scale = min(1.0, math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height))
    return max(1, int(width * scale)), max(1, int(height * scale))
