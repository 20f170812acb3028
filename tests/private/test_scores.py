"""Real processes over TLS on loopback, against the plain commands."""

import pytest

from linkkit.private import demo
from tests.private.parties import FIVE, THREE, Parties, l1_errors


def scaled_payments(names, scales, accounts=12):
    owners, links = demo.made_up_payments(names, accounts, 5 * accounts)
    scale = dict(zip(names, scales, strict=True))
    return owners, [(source, target, weight * scale[owners[source]]) for source, target, weight in links]


def test_pagerank_of_three_whatever_the_scale_of_each(linkkit, tmp_path):
    # 200 nodes make two messages of a party's rows; one page's only link weighs nothing.
    owners, links = scaled_payments(THREE, [1e-300, 1, 1e300], accounts=200)
    owners = {node: "ann" if number > 20 else owner for number, (node, owner) in enumerate(owners.items())}
    parties = Parties.set_up(tmp_path, THREE, owners | {"idle": "bob"}, [*links, ("idle", "ann-1", 0)])
    results = parties.run("pagerank", "--damping", 0.5)
    assert max(l1_errors(results, linkkit("pagerank", "pooled.tsv", "--weighted", "--damping", 0.5))) < 1e-4
    for name, result in results.items():
        assert {(owners | {"idle": "bob"})[node] for node in result.scores} == {name}
        assert result.rows == sorted(result.rows, key=lambda row: (-float(row[1]), len(row[0]), row[0]))
        assert result.err == ""


def test_pagerank_of_five_with_one_that_has_no_links_and_one_that_has_no_nodes(linkkit, tmp_path):
    owners, links = scaled_payments(THREE, [1, 1e-9, 1e9])
    # By themselves, the rows of cyd would be hosts, and lose their capitals.
    owners = {node: "ann" if owner == "cyd" else owner for node, owner in owners.items()}
    owners |= {"OpenOffice.org": "cyd", "Amazon.com": "dee"}
    parties = Parties.set_up(tmp_path, FIVE, owners, [*links, ("OpenOffice.org", "Amazon.com", 2)])
    (tmp_path / "eve.tsv").write_text("")
    results = parties.run("pagerank")
    assert max(l1_errors(results, linkkit("pagerank", "pooled.tsv", "--weighted"))) < 1e-4
    assert "dee takes part with no links" in results["dee"].err
    assert (results["eve"].out, results["eve"].err) == ("", "")


def test_hits_of_three_settles_by_default_where_the_power_method_would_not(linkkit, tmp_path):
    # The largest singular values squared are 25 and 24.25: 100 plain steps leave an error of 0.1.
    links = [("a", "b", 3e200), ("a", "c", 4e200), ("d", "e", 4.5e200), ("f", "e", 2e200), ("g", "b", 1e-200)]
    owners = {"a": "ann", "b": "ann", "c": "bob", "d": "bob", "e": "cyd", "f": "bob", "g": "cyd", "h": "cyd"}
    results = Parties.set_up(tmp_path, THREE, owners, links).run("hits")
    assert max(l1_errors(results, linkkit("hits", "pooled.tsv", "--weighted"))) < 1e-4
    assert all(result.err == "" for result in results.values())


def test_hits_of_five_weighs_the_parties_against_each_other(linkkit, tmp_path):
    owners = {f"{name}-{number}": name for name in FIVE for number in (1, 2)}
    scale = dict(zip(FIVE, [1e-7, 9e-7, 3e-9, 1e-12, 2e-7], strict=True))
    links = [
        (source, target, (1 + row * column % 3) * scale[owners[source]])
        for row, source in enumerate(list(owners)[1:])
        for column, target in enumerate(owners)
    ]
    results = Parties.set_up(tmp_path, FIVE, owners, links).run(
        "hits", "--rounds", 14, "--tol", 1e-6, "--by", "hub"
    )
    assert max(l1_errors(results, linkkit("hits", "pooled.tsv", "--weighted"))) < 1e-4
    for result in results.values():
        assert result.rows == sorted(result.rows, key=lambda row: -float(row[2]))


def test_hits_that_has_not_converged_says_so_and_gives_no_scores(parties):
    for result in parties.run("hits", "--rounds", 2, status=4).values():
        assert result.out == ""
        assert "has not converged in 2 rounds" in result.err


def test_the_demo_shows_private_scores_beside_plain_ones(linkkit, tmp_path):
    header, *rows = linkkit("private", "demo", "--header").rows
    assert header == ["node", "party", "private", "plain"]
    assert len({row[1] for row in rows}) == 3
    assert sum(float(row[3]) for row in rows) == pytest.approx(1)
    assert 0 < sum(abs(float(row[2]) - float(row[3])) for row in rows) < 1e-4
    assert not list(tmp_path.iterdir())
