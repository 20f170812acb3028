import bz2
import contextlib
import gzip
import lzma
import os
import random
import threading

import pyarrow as pa
import pytest
import xxhash

from linkkit._runtime import progress
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers import expand_paths, open_input, parse_time
from tests.readers.reading import read_path

CODECS = {
    "gzip": gzip.compress,
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}
_numbers = random.Random(1)
LINKS = [(str(n), str(_numbers.getrandbits(200))) for n in range(8000)]
TEXT = "".join(f"{source}\t{target}\n" for source, target in LINKS).encode()


@pytest.mark.parametrize("codec", CODECS)
def test_compression_is_told_from_the_content(write, codec):
    pack = CODECS[codec]
    result = read_path(write(pack(TEXT[:1000]) + pack(TEXT[1000:]), "links.csv"))
    assert (result.links, result.digest) == (LINKS, xxhash.xxh3_128_hexdigest(TEXT))


@pytest.mark.parametrize("codec", CODECS)
def test_a_cut_off_file_fails_or_keeps_whole_lines(read, codec, caplog):
    packed = CODECS[codec](TEXT)
    with pytest.raises(InputError, match=r"is cut short after [\d,]+ bytes.*`salvage=True`"):
        read(packed[: len(packed) * 3 // 4])
    kept = read(packed[: len(packed) * 3 // 4], salvage=True).links
    assert len(kept) > len(LINKS) // 3
    assert kept == LINKS[: len(kept)]
    assert len(caplog.records) == 1


def test_salvage_keeps_all_of_a_file_that_lacks_only_its_checksum(read):
    assert read(gzip.compress(b"a\tb\nb\tc\n")[:-4], salvage=True).links == [("a", "b"), ("b", "c")]


def test_damage_is_never_salvaged(read):
    packed = bytearray(gzip.compress(TEXT))
    packed[-6] ^= 1
    with pytest.raises(InputError, match="gzip data is damaged"):
        read(packed, salvage=True)


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(TEXT)])
    writer.start()
    assert read_path(pipe).links == LINKS
    writer.join()


def test_standard_input(linkkit):
    assert linkkit("export", "-", stdin=gzip.compress(b"a,b\n")).rows == [["a", "b"]]


def test_progress_counts_the_bytes_on_disk(read):
    totals, steps = [], []
    with progress.reporting(
        lambda _name, total: totals.append(total) or contextlib.nullcontext(steps.append)
    ):
        read(packed := gzip.compress(TEXT))
    assert totals == [sum(steps)] == [len(packed)]


def test_a_file_that_grows_ends_where_it_did_when_opened(write):
    with open_input(path := write(b"a\tb\n" * 100_000), ReadOptions()) as opened:
        with open(path, "ab") as file:
            file.write(b"c\td\n")
        assert sum(len(piece().table) for piece in opened.pieces) == 100_000
        assert opened.digest() == xxhash.xxh3_128_hexdigest(b"a\tb\n" * 100_000)


def test_globs_and_folders(write, tmp_path):
    parts = [write("a b\n", "edges/part-0"), write("b c\n", "edges/part-1")]
    for name in ("_SUCCESS", ".part-0.crc", "part-1.crc"):
        write("junk", f"edges/{name}")
    assert expand_paths([tmp_path / "edges"]) == expand_paths([tmp_path / "edges/*"]) == parts
    assert expand_paths([odd := write("", "a[1].tsv"), "-"]) == [odd, "-"]
    assert read_path(tmp_path / "edges").column("source") == ["a", "b"]
    for pattern, message in (("*.warc", "no file matches"), ("absent", "no such file")):
        with pytest.raises(InputError, match=message):
            expand_paths([tmp_path / pattern])


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31T00:00:00Z", "2024-01-31", "2024-01-31 00:00", "2024-01-31T05:30:00+05:30", "20240131",
        "2024-01-30T19:00:00-0500", "20240131000000", "1706659200", "1706659200000", "1706659200.0004",
        "2024-01-31 00:00:00 UTC",
    ],
)  # fmt: skip
def test_times(text):
    assert parse_time(text) == 1_706_659_200_000


@pytest.mark.parametrize(
    "text", ["", "2024", "45322", "March 2024", "20241331", "170665920000", "9999-01-01"]
)
def test_what_is_no_time(text):
    with pytest.raises(ValueError, match=r"not a time|future"):
        parse_time(text)
