import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit.api import stability
from tests.graphs import url


def nights(*selections):
    for number, letters in enumerate(selections):
        Path(f"night{number}").write_text("".join(f"{url(letter)}\n" for letter in letters))
    return [f"night{number}" for number in range(len(selections))]


def test_by_hand(linkkit):
    Path("j").write_text(
        "".join(f"1 0 {url(letter)} {grade}\n" for letter, grade in ("a1", "b0", "d2", "z3"))
    )
    result = linkkit("stability", *nights("abc", "ade", "ace"), "--judgments", "j", "--json").json
    assert result["jaccard"] == [[1, 0.2, 0.5], [0.2, 1, 0.5], [0.5, 0.5, 1]]
    assert [result[fate] for fate in ("stable", "increase", "decrease", "churn")] == [1, 1, 1, 2]
    assert result["relevant"] == {"stable": 1, "increase": 0, "decrease": 0, "churn": 1}


@given(st.lists(st.sets(st.sampled_from("abcdef")), min_size=1, max_size=6))
def test_is_the_plain_count(series):
    result = stability(series).as_json()
    histories = ["".join("01"[page in pages] for pages in series) for page in set().union(*series)]
    patterns = {"stable": "1+", "increase": "0+1+", "decrease": "1+0+", "churn": ".*(01+0|10+1).*"}
    for fate, pattern in patterns.items():
        assert result[fate] == sum(bool(re.fullmatch(pattern, history)) for history in histories)
    for row, one in zip(result["jaccard"], series, strict=True):
        assert row == pytest.approx(
            [len(one & other) / len(one | other) if one | other else 1 for other in series]
        )


def test_piped(linkkit):
    assert linkkit("stability", *nights("abc", "abd")).rows == [
        ["stable", "2", "", ""],
        ["increase", "1", "", ""],
        ["decrease", "1", "", ""],
        ["churn", "0", "", ""],
        ["change", "0.5", "", ""],
        ["jaccard", "0.5", "night0", "night1"],
    ]


@pytest.mark.parametrize(
    ("series", "share", "status"),
    [
        (("abcdefghij", "abcdefg"), "30%", 0),
        (("abcdefghij", "abcdefg"), "0.29", 1),
        (("abc", ""), "99%", 1),
        (("abc", "cba"), "0", 0),
        (("xyz", "abc", "abc"), "0", 0),
    ],
)
def test_max_change(linkkit, series, share, status):
    result = linkkit("stability", *nights(*series), "--max-change", share, "--json", status=status)
    assert len(result.json["jaccard"]) == len(series)
    assert ("night1: " in result.err and "--max-change" in result.err) if status else not result.err


def test_max_change_needs_two(linkkit):
    assert "only one" in linkkit("stability", *nights("a"), "--max-change", "5%", status=2).err
