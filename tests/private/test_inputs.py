"""Rosters and links that are refused before anyone is called, and those that are taken."""

import re
import socket

import pytest

from linkkit.private import MAX_NODES
from linkkit.private.roster import read_roster
from tests.private.parties import THREE, Parties


@pytest.fixture
def refusal(linkkit, parties):
    def call(*extra, score="pagerank", status=1):
        result = linkkit(*parties.arguments(score, "cyd", "--timeout", 0.01, *extra), status=status)
        assert result.out == "" and result.err.count("\n") == 1
        return result.err

    return call


def test_two_parties_are_refused(linkkit, tmp_path):
    two = Parties.set_up(tmp_path, THREE[:2])
    assert "at least three parties" in linkkit(*two.arguments("pagerank", "ann"), status=1).err


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("roster.toml", '"nodes.tsv"', "nodes.tsv", "roster.toml: is not TOML.*line 1"),
        ("roster.toml", 'nodes = "nodes.tsv"', "", "needs a line nodes ="),
        ("roster.toml", "nodes.tsv", "gone.tsv", "gone.tsv: .*No such file"),
        ("roster.toml", "address", "adress", r"\[\[party\]\] 1 has the key 'adress'"),
        ("roster.toml", '"bob"', "7", r"\[\[party\]\] 2 needs a line name ="),
        ("roster.toml", '"bob"', '"ann"', "the same name"),
        ("roster.toml", '"cyd"', '"sid"', "needs an owner among the parties: ann, bob, sid"),
        ("roster.toml", "bob.crt", "ann.crt", "ann and bob have the same certificate"),
        ("roster.toml", "bob.crt", "bob.key", "bob.key: is no PEM certificate"),
        ("roster.toml", "127.0.0.1:", "127.0.0.1:99", "ann's address .* is not host:port"),
        ("roster.toml", "127.0.0.1:", ":", "is not host:port"),
        (
            "nodes.tsv",
            "bob-1\tbob",
            "bob-1\tbop",
            "nodes.tsv, line 3: 'bob-1', owned by 'bop', needs an owner",
        ),
        ("nodes.tsv", "bob-1\tbob", "ann-1\tbob", "nodes.tsv, line 3: 'ann-1'.* has another owner"),
        ("cyd.tsv", "weight\n", "weight\ncyd-1\tzed\t1\n", "cyd.tsv: 'zed' is not in the roster"),
        (
            "cyd.tsv",
            "weight\n",
            "weight\nbob-1\tcyd-1\t1\n",
            "cyd.tsv: has links from 'bob-1', which bob owns",
        ),
        ("cyd.tsv", "weight\n", "weight\nbob-1\tbob-1\t1\n", "cyd.tsv: has links from 'bob-1'"),
    ],
)
def test_a_fault_in_a_file_is_named(parties, refusal, file, old, new, problem):
    parties.edit(file, old, new)
    assert re.search(problem, refusal())


@pytest.mark.parametrize(
    ("score", "extra", "problem", "status"),
    [
        ("pagerank", ["--party", "zed"], "has no party 'zed'; --party is one of ann, bob, cyd", 1),
        ("pagerank", ["--undirected"], "--undirected would add links", 2),
        ("pagerank", ["--reverse"], "--reverse would add links", 2),
        ("pagerank", ["--site", "a.example"], "--site would change the nodes", 2),
        ("pagerank", ["--damping", 1], "--damping", 2),
        ("pagerank", ["--timeout", 0], "--timeout must be above 0", 2),
        ("hits", ["--tol", "nan"], "--tol must be", 2),
    ],
)
def test_a_bad_option_is_named(refusal, score, extra, problem, status):
    assert problem in refusal(*extra, score=score, status=status)


def test_an_empty_pipe_is_not_a_party_without_links(linkkit, parties):
    arguments = parties.arguments("pagerank", "cyd")
    assert "has no rows" in linkkit(*arguments[:2], "-", *arguments[3:], stdin="", status=1).err


def test_every_interface_is_no_address(parties, refusal):
    party = parties.roster.party("cyd")
    parties.edit("roster.toml", party.address, f"0.0.0.0:{party.port}")
    assert "that is every interface" in refusal()


def test_a_port_in_use_is_named(parties, refusal):
    party = parties.roster.party("cyd")
    with socket.create_server((party.host, party.port)):
        assert f"cannot listen on {party.address} (Address already in use)" in refusal()


def test_the_node_limit_and_the_memory_budget(parties, refusal, tmp_path):
    with open(tmp_path / "nodes.tsv", "a", buffering=1) as nodes:
        nodes.writelines(f"more-{number}\tann\n" for number in range(MAX_NODES - 12))
        assert "a private run over 5,000 nodes needs about 694 MB" in refusal("--memory", "300M")
        nodes.write("one-more\tann\n")
    assert "has 5,001 nodes, and the limit is 5,000" in refusal()


def test_a_roster_means_the_same_however_it_is_saved(tmp_path):
    owners = {f"http://{name}.example/": name for name in THREE}
    clean = Parties.set_up(tmp_path, THREE, owners, []).roster
    _, *tables = (tmp_path / "roster.toml").read_text().split("\n\n")
    text = "\n".join(['nodes = "nodes.csv"  # by hand', *reversed(tables)])
    (tmp_path / "copy").mkdir()
    copy = tmp_path / "copy" / "roster.toml"
    copy.write_text(text.replace('certificate = "', 'certificate = "../'), "utf-8-sig", newline="\r\n")
    rows = "".join(f"{name},HTTP://{name.upper()}.example\r\n" for name in (*reversed(THREE), "ann"))
    (tmp_path / "copy" / "nodes.csv").write_text(f"Owner,URL\r\n{rows}", "utf-8-sig")
    assert read_roster(copy).digests() == clean.digests()
