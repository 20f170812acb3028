import random
import re

import numpy as np
import pyarrow as pa
import pytest

from linkkit.selection.scope import Scope
from linkkit.selection.traps.patterns import PatternKind, Patterns, targets_of, wildcards_of


def urls_of(targets):
    return pa.array(["http://a.com" + target for target in targets], pa.large_string())


def patterns_of(targets, domains=None):
    return Patterns.of(
        targets_of(urls_of(targets)),
        np.zeros(len(targets), np.int32) if domains is None else np.array(domains),
    )


def wildcards(target):
    return wildcards_of(urls_of([target] * len(PatternKind)), np.arange(len(PatternKind))).to_pylist()


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/", ["/", None, None, None, "/*"]),
        ("/about", ["/about", None, None, None, "/*"]),
        ("/p/7/print", ["/p/*/print", "/*/print", "/p/*/*", "/p/*", "/*"]),
        ("/tag/red/", ["/tag/red/", "/*/red/", "/tag/*", "/tag/*", "/*"]),
        ("/cal?d=2026-01-02", ["/cal?d=*-*-*", "/*?d=*-*-*", None, "/cal?*", "/*"]),
        ("/s/hats?p=2&size=m", ["/s/hats?p=*&size=*", "/*?p=*&size=*", "/*?*size=*", "/s/*", "/*"]),
        ("/login?next=/a/b?c", ["/login?next=*", "/*?next=*", "/*?*next=*", "/login?*", "/*"]),
    ],
)
def test_the_patterns_of_a_url(target, expected):
    assert wildcards(target) == expected


def test_every_pattern_matches_its_url_as_a_line_of_include():
    rng = random.Random(0)
    parts = ["/", "/", "/", "?", "&", "=", "a", "bc", "12", "-", ".html", "0123456789abcdef01"]
    for _ in range(150):
        target = "/" + "".join(rng.choices(parts, k=rng.randint(0, 9)))
        for wildcard in filter(None, wildcards(target)):
            assert re.fullmatch(re.escape(wildcard).replace(r"\*", ".*"), target), (target, wildcard)
    assert Scope([[f"*://a.com{wildcards('/cal/1?x=y')[0]}"]], "url").matches_names(
        pa.array(["https://a.com/cal/22?x=z"], pa.large_string())
    )


def test_patterns_belong_to_one_domain():
    ids = patterns_of(["/p/1", "/p/22", "/p/1"], [0, 0, 1]).ids
    assert (ids[:, 0] == ids[:, 1]).all() and (ids[0, 0] != ids[0, 2])


def test_a_url_with_an_identifier_is_no_combination():
    words = [a + b for a in "abcd" for b in "wxyz"]
    facets = [f"/shop?colour={a}&size={b}" for a in words for b in words]
    nested = [f"/shop/{a}/{b}/" for a in words for b in words]
    honest = [f"/?option=content&id={n}&lang=en" for n in range(40)] + [f"/p/{n}/details" for n in range(40)]
    honest += [f"/{2000 + year}/{month}/" for year in range(20) for month in range(12)]
    found = patterns_of(facets + nested + honest).is_combination
    assert found.tolist() == [True] * len(facets + nested) + [False] * len(honest)


def test_blocks_change_nothing(monkeypatch):
    rng = random.Random(1)
    targets = [
        rng.choice(["/p/{}", "/s/{}/hats", "/s?size={}"]).format(rng.choice("123xy")) for _ in range(600)
    ]
    domains = [rng.randrange(9) for _ in targets]

    def partition():
        found = patterns_of(targets, domains)
        firsts = [[row.index(value) for value in row] for row in found.ids.tolist()]
        return firsts, found.is_combination.tolist(), found.is_series.tolist()

    whole = partition()
    monkeypatch.setattr("linkkit.selection.traps.patterns._BLOCK", 100)
    assert partition() == whole
