import io
import tracemalloc
import zipfile

import pytest

from app.formats.archive import MAX_MEMBERS, unzip
from app.formats.errors import UnreadableFile


def zip_of(count):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for number in range(count):
            archive.writestr(str(number), b"")
    return packed.getvalue()


def test_the_most_members_are_read():
    assert len(unzip(zip_of(MAX_MEMBERS), max_bytes=1)) == MAX_MEMBERS


def test_more_are_refused_before_their_directory_fills_memory():
    data = zip_of(5 * MAX_MEMBERS)

    tracemalloc.start()
    try:
        with pytest.raises(UnreadableFile, match="2,000 parts"):
            unzip(data, max_bytes=1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < len(data)
