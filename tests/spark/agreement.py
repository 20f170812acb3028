"""What it means for the two engines to agree."""

import random
import re

import pytest

from tests import twin

ITERATED = dict.fromkeys(("pagerank", "td-pagerank", "hybrid", "hits"), 2e-9)
ANCHORS = ["", "home", "Home page", " Home\u00a0 page", "naïve café", "=a+b", "see, see!", "?"]


def crawl(seed, pages=4, timed=True):
    """A small crawl with refetches, redirects, failures, nofollow links, repeats and anchor text."""
    rng, lines = random.Random(seed), twin.text_of(twin.random_rows(seed, timed, pages)).splitlines()
    return "".join(
        f"{line}\t{rng.choice(ANCHORS) if number else 'anchor'}\n" for number, line in enumerate(lines)
    )


def assert_agree(command, local, remote):
    """Both have the same rows, with equal counts and with iterated scores that are within their tolerance.

    Rows may change places only where a solver's last digits can decide their order.
    """
    assert (remote.status, remote.err) == (local.status, local.err)
    is_selection = command[0] == "select"
    policy = command[command.index("--policy") + 1] if "--policy" in command else "pagerank"
    name = policy if is_selection else command[0]
    ties_by_pagerank = is_selection and "random" not in command
    if name not in ITERATED and not ties_by_pagerank and "--weighted" not in command:
        assert remote.rows == local.rows
        return
    ours, theirs = ([_text_and_numbers(row) for row in result.rows] for result in (local, remote))
    assert sorted(text for text, _ in theirs) == sorted(text for text, _ in ours)
    tolerance, expected, by = ITERATED.get(name, 1e-9), dict(ours), 1 if "hub" in command else 0
    for (text, numbers), (local_text, local_numbers) in zip(theirs, ours, strict=True):
        assert len(numbers) == len(expected[text])
        if text != local_text:
            assert numbers and local_numbers
            assert numbers[by] == pytest.approx(local_numbers[by], abs=tolerance)
    errors = [[abs(a - b) for a, b in zip(numbers, expected[text], strict=True)] for text, numbers in theirs]
    assert all(sum(column) <= tolerance for column in zip(*filter(None, errors), strict=True))


def _text_and_numbers(row):
    is_number = [
        at > 0 and re.fullmatch(r"\d+(\.\d*)?(e[-+]?\d+)?", cell) is not None for at, cell in enumerate(row)
    ]
    text = tuple(cell for cell, numeric in zip(row, is_number, strict=True) if not numeric)
    return text, [float(cell) for cell, numeric in zip(row, is_number, strict=True) if numeric]
