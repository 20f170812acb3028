"""Both ways of reading a file give its bytes, and neither crashes if it is cut short."""

import mmap
import os
import random

import pytest

from linkkit.errors import InputError
from linkkit.readers.io import plain

DATA = random.Random(0).randbytes(3 << 20)


@pytest.fixture(params=[False, True], ids=["pread", "mapping"])
def file(request, tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    with open(tmp_path / "data", "rb") as opened:
        file = plain.PlainFile(opened.name, opened.fileno())
    file._seconds_per_byte = {request.param: 1e-99, not request.param: 1.0}
    return file


@pytest.mark.parametrize(
    ("place", "size"), [(0, 5), (0, len(DATA)), (4097, 2 << 20), (len(DATA) - 300_001, 1 << 20)]
)
def test_any_range_is_read(file, place, size):
    assert file.read(place, size) == DATA[place : place + size]


@pytest.mark.parametrize("length", [0, 1 << 20, len(DATA) - 1])
@pytest.mark.parametrize("once_mapped", [False, True])
def test_a_file_that_is_cut_short_is_an_error(file, monkeypatch, length, once_mapped):
    def map_and_cut(*arguments, original=mmap.mmap, **options):
        mapping = original(*arguments, **options)
        if "offset" in options:
            os.truncate(file.name, length)
        return mapping

    if once_mapped and file._seconds_per_byte[True] < 1:
        monkeypatch.setattr(mmap, "mmap", map_and_cut)
    else:
        os.truncate(file.name, length)
    with pytest.raises(InputError, match="became shorter"):
        file.read(0, len(DATA))
