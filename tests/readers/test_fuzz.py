"""Mangled fixtures give rows or a one-line error, and never anything else."""

import gzip
import os
import random

import pytest

from linkkit.errors import InputError
from linkkit.readers import NODE, Column, read_table
from tests.readers.reading import FIXTURES, read_path

ROUNDS = int(os.environ.get("LINKKIT_FUZZ_ROUNDS", "60"))
SPLINTERS = [
    *(bytes([byte]) for byte in b'"\t,; \n\r#%{}[]:\\<>-.\x00\xff'),
    b"\xef\xbb\xbf", b"\\ud800", b"9" * 30, b"1e999", b"null", b"@@", b"source", b"\xc2\xb2", b"\r\n\r\n",
]  # fmt: skip
TABLES = [
    [NODE],
    [NODE, Column("score", numeric=True, required=False)],
    [Column("query"), NODE, Column("grade", numeric=True)],
]


def mangled(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 5, 20])):
        at, size = chance.randrange(len(data) + 1), chance.choice([0, 1, 1, 5, 40, len(data)])
        other = chance.randrange(len(data) + 1)
        new = chance.choice(
            [b"", chance.choice(SPLINTERS), chance.choice(SPLINTERS), data[other : other + size]]
        )
        # Keeping the length gets past the checks of formats that state it.
        data[at : at + chance.choice([size, len(new)])] = new
    return bytes(data)


@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.iterdir() if path.is_file()))
def test_no_input_breaks_a_reader(write, name):
    original, chance = (FIXTURES / name).read_bytes(), random.Random(name)
    original = gzip.decompress(original) if name.endswith(".gz") else original
    for _ in range(ROUNDS):
        path = write(mangled(original, chance))
        options = {
            "anchors": True,
            "salvage": chance.random() < 0.5,
            "input_header": chance.choice([None, None, True, False]),
        }
        for attempt in (
            lambda: read_path(path, **options),  # noqa: B023
            lambda: read_table(path, chance.choice(TABLES), keep_others=chance.random() < 0.3),  # noqa: B023
        ):
            try:
                attempt()
            except InputError as error:
                assert len(str(error).splitlines()) == 1
