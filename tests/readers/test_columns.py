"""Optional columns, wherever they come from: a header, a folder's name or a table in memory."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers import table_input
from tests.readers.reading import FAULTS, parquet_of, read_path

A, B, C = (f"https://{name}.example/" for name in "abc")


def test_semrush(linkkit):
    assert linkkit("export", FAULTS / "semrush.csv").rows == [
        ["https://plain.example/", "https://shop.example/"]
    ]
    assert read_path(FAULTS / "semrush.csv").skipped == 1


@pytest.mark.parametrize(
    ("column", "counts", "does_not"),
    [
        ("UGC", "false", "TRUE"),
        ("Lost status", "", "linkremoved"),
        ("FlagDeleted", "0", "1"),
        ("Dofollow", "yes", "no"),
    ],
)
def test_other_tools_columns_that_discount_a_link(linkkit, column, counts, does_not):
    text = f"Referring page URL,Target URL,{column}\n{A},{C},{counts}\n{B},{C},{does_not}\n"
    assert linkkit("export", stdin=text).rows == [[A, C]]


def test_canonical_and_digest_are_the_same_in_every_format(read):
    rows = [
        {"source": A, "target": B, "canonical": C, "digest": "v1"},
        {"source": B, "target": A, "canonical": "", "digest": "v1"},
        {"source": C, "target": A, "canonical": "NA", "digest": ""},
    ]
    text = "source,target,canonical,digest\n" + "".join(",".join(row.values()) + "\n" for row in rows)
    found = read(text).columns("canonical", "digest")
    assert found == [(C, found[0][1]), (None, found[0][1]), (None, None)] and found[0][1]
    assert read(text.replace("v1", "v2")).column("digest")[0] != found[0][1]
    for content in (parquet_of(pa.Table.from_pylist(rows)), "\n".join(map(json.dumps, rows))):
        assert read(content).columns("canonical", "digest") == found


def test_a_partition_is_a_column():
    assert read_path(FAULTS / "by-nofollow").column("nofollow") == [False, True]


@pytest.mark.parametrize("content", [f"{A}\t{B}\n", parquet_of(pa.table({"source": [A], "target": [B]}))])
def test_partitions_with_the_same_bytes_are_different_inputs(write, content):
    first, second = (read_path(write(content, f"fetched_at=2024-06-0{day}%2012%3A00/part")) for day in (1, 2))
    assert first.column("fetched_at") == [datetime(2024, 6, 1, 12, tzinfo=UTC)]
    assert first.digest != second.digest


def test_a_partition_may_be_an_end_or_null(tmp_path):
    table = pa.table({"source": [A, B], "target": [B, C], "weight": [2, None]})
    pq.write_to_dataset(table, tmp_path / "links", partition_cols=["source", "weight"])
    assert read_path(tmp_path / "links").columns("source", "target", "weight") == [(A, B, 2), (B, C, None)]


def test_a_bad_partition_is_named(write):
    with pytest.raises(InputError, match="folder's name, the nofollow 'perhaps'"):
        read_path(write("a\tb\n", "nofollow=perhaps/part"))


@pytest.mark.parametrize(
    "columns",
    [
        {"u": [1, 2], "v": [2, 3]},
        {"0": ["1", "2"], "1": [2, 3], "2": ["x", "y"]},
        {
            "note": ["x", "y"],
            "to": pa.array(["2", "3"], pa.string_view()),
            "from": pa.array(["1", "2"]).dictionary_encode(),
        },
        {
            "Type": ["Hyperlink", "Image", "Hyperlink"],
            "Source": [1, 1, 2],
            "Destination": [2, 9, 3],
            "Follow": [True] * 3,
        },
    ],
)
def test_a_table_in_memory(columns):
    rows = [
        row
        for piece in table_input(pa.table(columns), ReadOptions()).pieces
        for row in piece().table.to_pylist()
    ]
    assert [(row["source"], row["target"]) for row in rows] == [("1", "2"), ("2", "3")]
