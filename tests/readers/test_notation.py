"""What must be guessed about numbers and dates is guessed once for a file."""

import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from linkkit.errors import InputError
from linkkit.readers import NODE, Column, parse_time, read_table
from linkkit.readers.delimited import sample
from linkkit.readers.io import chunks
from linkkit.readers.records import parquet
from tests.readers.reading import parquet_of


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4000)
    monkeypatch.setattr(chunks, "_LOOK_AHEAD_BYTES", 4000)
    monkeypatch.setattr(sample, "HEAD_BYTES", 4000)
    monkeypatch.setattr(parquet, "_BATCH_LINKS", 300)


def tsv(name, values):
    return f"source\ttarget\t{name}\n" + "".join(f"a\tb\t{value}\n" for value in values)


SAVINGS = {
    "tsv": tsv,
    "gzip": lambda name, values: gzip.compress(tsv(name, values).encode()),
    "jsonl": lambda name, values: "".join(
        json.dumps({"from": "a", "to": "b", name: v}) + "\n" for v in values
    ),
    "parquet": lambda name, values: parquet_of(
        pa.Table.from_pylist([{"from": "a", "to": "b", name: v} for v in values])
    ),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [("1.234", "2,5", (1234, 2.5)), ("2,5", "1.234", (2.5, 1234)), ("1,234", "2.5", (1234, 2.5))],
)
def test_a_distant_number_settles_the_decimal_mark(read, saving, first, last, expected):
    weights = read(SAVINGS[saving]("weight", [first, *["1"] * 1500, last])).column("weight")
    assert (weights[0], weights[-1]) == expected


def test_a_side_file_has_one_decimal_mark(write):
    found = read_table(
        write("a\t1.234\n" + "b\t1\n" * 3000 + "c\t2,5\n"), [NODE, Column("score", numeric=True)]
    )
    assert found["score"].to_pylist()[::3001] == [1234, 2.5]


def test_a_pipe_that_changes_its_mark_is_refused(linkkit):
    result = linkkit("export", "--weighted", stdin=tsv("weight", ["1.234", *["1"] * 1500, "2,5"]), status=1)
    assert "--decimal" in result.err


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(("last", "month"), [("13/03/2024", 2), ("3/13/2024 9:00 PM", 1), ("13.03.24", 2)])
def test_a_distant_date_settles_day_against_month(read, saving, last, month):
    result = read(SAVINGS[saving]("fetched_at", [*["01/02/2024"] * 700, last]))
    assert [time.month for time in result.column("fetched_at")] == [month] * 700 + [3]


def test_dates_that_never_show_their_order_are_refused(read):
    with pytest.raises(InputError, match=r"line 3: .*'01/02/2024' could have the day .*`day_first=True`"):
        read(tsv("fetched_at", ["01/01/2024", "01/02/2024"]))
    assert read(tsv("fetched_at", ["01/02/2024"]), day_first=True).column("fetched_at")[0].month == 2


def test_a_date_in_the_other_order_is_a_bad_row(read):
    assert list(read(tsv("fetched_at", ["13/03/2024", "14/03/2024", "03/15/2024"])).bad) == [4]


@pytest.mark.parametrize(
    "text",
    [
        "2024/03/13",
        "13 Mar 2024",
        "13.03.2024",
        "March 13, 2024",
        "3/13/2024",
        "13-Mar-24",
        "2024.03.13",
        "Wed, 13 Mar 2024 00:00:00 GMT",
        "Wednesday, 13-Mar-24 00:00:00 GMT",
        "Wed Mar 13 00:00:00 2024",
        "Tue, 12 Mar 2024 19:00:00 EST",
        "Wed Mar 13 2024 01:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_written_times(text):
    assert parse_time(text) == datetime(2024, 3, 13, tzinfo=UTC).timestamp() * 1000


def test_a_year_first_date_is_never_turned_round():
    assert parse_time("2024/03/04", day_first=True) == parse_time("2024-03-04")


@pytest.mark.parametrize(
    "text", ["12:30", "13 Mar", "Wed", "1.5", "13 Mar 2024 10:00 IST", "31/31/2024", "-5"]
)
def test_a_part_of_a_date_is_no_time(text):
    with pytest.raises(ValueError, match="not a time"):
        parse_time(text)
