"""The check that two results agree must itself be able to fail."""

from types import SimpleNamespace

import pytest

from tests.spark.agreement import assert_agree

ROWS = "a 0.5, b 0.2, c 0.2, d 0.1"
COMMANDS = [
    "pagerank",
    "pagerank -n 4",
    "hits -n 4",
    "indegree --weighted -n 4",
    "select",
    "select --policy hybrid",
    "select --policy indegree --weighted",
]


def result(rows):
    return SimpleNamespace(status=0, err="", rows=[row.split() for row in rows.split(", ")])


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "wrong",
    [
        pytest.param("w 0.5, x 0.2, y 0.2, z 0.1", id="other URLs"),
        pytest.param("a 0.5, b 0.2, c 0.2, z 0.1", id="another URL at the cut"),
        pytest.param("d 0.5, b 0.2, c 0.2, a 0.1", id="scores exchanged"),
        pytest.param("a 0.5, b 0.2, b 0.2, d 0.1", id="a URL twice"),
        pytest.param("b 0.2, a 0.5, c 0.2, d 0.1", id="out of order"),
        pytest.param("a 0.5, b 0.2, c 0.2", id="a row missing"),
        pytest.param("a 0.5, b 0.2, c 0.2, d 0.100001", id="a score off"),
    ],
)
def test_a_wrong_result_fails(command, wrong):
    with pytest.raises(AssertionError):
        assert_agree(command.split(), result(ROWS), result(wrong))


@pytest.mark.parametrize("command", COMMANDS)
def test_solver_noise_passes(command):
    assert_agree(command.split(), result(ROWS), result("a 0.5, c 0.2000000001, b 0.1999999999, d 0.1"))


def test_a_list_of_bare_urls_must_be_in_the_same_order():
    with pytest.raises(AssertionError):
        assert_agree(["select"], result("a, b"), result("b, a"))
