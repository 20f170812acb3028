"""Any range of a file can be read, and a file that is cut short meanwhile is an error."""

import mmap
import os
import random
import threading

import pytest

from linkkit.errors import InputError
from linkkit.readers.io import plain

DATA = random.Random(0).randbytes(3 << 20)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    with open(tmp_path / "data", "rb") as opened:
        return plain.PlainFile(opened.name, opened.fileno())


@pytest.mark.parametrize(
    ("place", "size"), [(0, 5), (0, len(DATA)), (4097, 2 << 20), (len(DATA) - 300_001, 1 << 20)]
)
def test_any_range_is_read(file, place, size):
    assert file[place : place + size] == DATA[place : place + size]


@pytest.mark.parametrize("length", [0, 1 << 20, len(DATA) - 1])
def test_a_file_that_is_cut_short_is_an_error(file, length):
    os.truncate(file.name, length)
    with pytest.raises(InputError, match="became shorter"):
        file[0 : len(DATA)]


def test_a_writer_waits_for_the_lease_so_a_mapping_stays_whole(file):
    cutter = threading.Thread(target=os.truncate, args=(file.name, 5))
    with file.window(4099, bytearray(1 << 20)) as (text, first):
        if not isinstance(text, mmap.mmap):
            pytest.skip("this system gives no leases")
        cutter.start()
        cutter.join(0.05)
        assert text[first:] == DATA[4099:][: 1 << 20]
    cutter.join()
    with pytest.raises(InputError, match="became shorter"), file.window(4099, bytearray(1 << 20)):
        pass


def test_a_file_that_is_open_for_writing_is_copied(file):
    with open(file.name, "ab"), file.window(4099, bytearray(1 << 20)) as window:
        assert window == (DATA[4099:][: 1 << 20], 0)
