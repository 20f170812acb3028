"""What it means for the two engines to agree."""

import random

import pytest

from tests import twin

ITERATED = {"pagerank": 2e-9, "hybrid": 2e-9, "hits": 2e-9}
ANCHORS = ["", "home", "Home page", " Home\u00a0 page", "naïve café", "=a+b", "see, see!", "?"]


def crawl(seed, pages=4, timed=True):
    """A small crawl with refetches, redirects, failures, nofollow links, repeats and anchor text."""
    rng, lines = random.Random(seed), twin.text_of(twin.random_rows(seed, timed, pages)).splitlines()
    return "".join(
        f"{line}\t{rng.choice(ANCHORS) if number else 'anchor'}\n" for number, line in enumerate(lines)
    )


def assert_agree(command, local, remote):
    """Counts are equal. Iterated scores agree within their tolerance, and so does their order."""
    assert (remote.status, remote.err) == (local.status, local.err)
    policy = command[command.index("--policy") + 1] if "--policy" in command else "pagerank"
    name = policy if command[0] == "select" else command[0]
    if name not in ITERATED and not (command[0] == "select" or "--weighted" in command):
        assert remote.rows == local.rows
        return
    ours, theirs = ([_numbers(row) for row in result.rows] for result in (local, remote))
    assert len(theirs) == len(ours)
    tolerance = ITERATED.get(name, 1e-9)
    by = 1 if "hub" in command else 0
    assert [numbers[by] for _, numbers in theirs] == pytest.approx(
        [numbers[by] for _, numbers in ours], abs=tolerance
    )
    # Where a limit cuts through scores that close, either page may be the one that is in.
    if name not in ITERATED and command[0] == "select":
        assert sorted(remote.rows) == sorted(local.rows) or "--weighted" in command
    expected = dict(ours)
    if command[0] != "select" and "-n" not in command:
        assert dict(theirs).keys() == expected.keys()
    errors = [
        [abs(a - b) for a, b in zip(numbers, expected[key], strict=True)]
        for key, numbers in theirs
        if key in expected
    ]
    assert all(sum(column) <= tolerance for column in zip(*errors, strict=True))


def _numbers(row):
    """A row's text and its numbers."""
    is_number = [
        at > 0 and cell[:1].isdigit() and cell.lstrip("0123456789.e-") == "" for at, cell in enumerate(row)
    ]
    text = tuple(cell for cell, numeric in zip(row, is_number, strict=True) if not numeric)
    return text, [float(cell) for cell, numeric in zip(row, is_number, strict=True) if numeric]
