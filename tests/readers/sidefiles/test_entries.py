"""Side files as Python callers have them, and lists whose lines must stay whole."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from linkkit.errors import InputError
from linkkit.readers.sidefiles.entries import read_entries
from tests.readers.reading import FAULTS

NEWS = "https://w.pl/news"


def pairs(listing, role="seeds"):
    entries = read_entries(listing, role)
    return list(zip(entries, entries.values.tolist(), strict=True))


@pytest.mark.parametrize(
    "lines",
    [
        [f"{NEWS},123"],
        [f"{NEWS},456", f"{NEWS}/sport,123"],
        [f"{NEWS};7"],
        [f"{NEWS},1,2"],
        [f"{NEWS}/@51.5,0.12"] * 2,
        ["re:a,b"],
        ["re:a{1,3}", "re:x;2"],
        ["re:url name", NEWS],
        ["re:page,1"],
        ["*://*/*.pdf"],
        [f"{NEWS}/*,1"],
        ["*.ie", NEWS],
        ["com", NEWS],
        ["*.jpg", "a.com", "b.com"],
    ],
)
def test_a_line_of_a_list_stays_whole(write, lines):
    assert list(read_entries(write("\n".join(lines)), "exclude")) == lines


def test_an_exclusion_with_a_comma_spares_the_shorter_url(linkkit):
    Path("out").write_text(f"{NEWS},123\n")
    for targets in ([NEWS], [NEWS, f"{NEWS},123"]):
        links = "".join(f"https://w.pl/\t{target}\n" for target in targets)
        assert sorted(linkkit("select", "--exclude", "out", stdin=links).lines) == ["https://w.pl/", NEWS]


@pytest.mark.parametrize("command", ["indegree", "pagerank"])
def test_scores_saved_as_csv_are_still_split(linkkit, command):
    links = f"{NEWS}\t{NEWS}/a\n{NEWS}/a\t{NEWS},1\n"
    linkkit(command, "-o", "x.csv", stdin=links)
    assert linkkit("select", "--exclude", "x.csv", stdin=links).out == ""


def test_common_crawls_older_ranks():
    assert pairs(FAULTS / "cc-ranks-2017.txt", "scores") == [("bbc.co.uk", 3.1e7)]


@pytest.mark.parametrize(
    "listing", [{34: 1, 33: 2}, [(34, 1), (33, 2)], pa.table({"weight": [1, 2], "node": [34, 33]})]
)
def test_names_with_numbers(listing):
    assert pairs(listing) == [("34", 1), ("33", 2)]


def test_pandas():
    pd = pytest.importorskip("pandas")
    assert pairs(pd.Series({34: 1, 33: 2})) == [("34", 1), ("33", 2)]
    assert pairs(pd.Series({0: 3, 1: 2})) == [("0", 3), ("1", 2)]
    assert pairs(pd.Series({"a": True, "b": False})) == pairs(pd.Series(["a"])) == [("a", 1)]
    assert pairs(pd.DataFrame({"url": ["a"], "score": [0.5]}), "scores") == [("a", 0.5)]
    assert pairs(pd.Series([7, 8]), "exclude") == pairs(np.array([7, 8])) == [("7", 1), ("8", 1)]
    with pytest.raises(InputError, match="two ways"):
        pairs(pd.DataFrame({"src": [7, 8]})["src"])
