"""Defaults from TOML, and the layout of --help."""

import os
import pkgutil
import re
from pathlib import Path

import pytest

from linkkit._runtime import resources
from linkkit.cli import commands
from tests import reference
from tests.graphs import letters, url, url_edges, write

GRAPH = url_edges("ab cb db ac dc ad")


@pytest.fixture
def configured(linkkit):
    os.mkdir("etc")
    write("g.tsv", GRAPH)
    write("etc/never.txt", url("b"))
    write("etc/c.toml", '\ufeff[select]\npolicy = "indegree"\nn = 2\nexclude = "never.txt"\n')


def chosen(result):
    return "".join(line[len("http://")] for line in result.lines)


def test_paths_are_relative_to_the_file_and_the_command_line_wins(linkkit, configured, monkeypatch):
    assert chosen(linkkit("--config", "etc/c.toml", "select", "g.tsv")) == "cd"
    assert chosen(linkkit("select", "g.tsv", "-n", 1, "--config", "etc/c.toml")) == "c"
    monkeypatch.setenv("LINKKIT_CONFIG", os.path.abspath("etc/c.toml"))
    assert chosen(linkkit("select", "g.tsv", "--exclude", write("other.txt", url("c")))) == "bd"
    assert len(linkkit("indegree", "g.tsv").lines) == 4


def test_the_command_line_turns_off_a_flag_that_the_file_turns_on(linkkit, configured):
    arguments = ["--config", write("on.toml", "[indegree]\nreverse = true"), "indegree", "g.tsv"]
    assert linkkit(*arguments).lines == linkkit("indegree", "g.tsv", "--reverse").lines
    assert linkkit(*arguments, "--no-reverse").lines == linkkit("indegree", "g.tsv").lines
    assert linkkit(*arguments).lines != linkkit("indegree", "g.tsv").lines
    shown = linkkit("indegree", "--help").out
    assert "--no-reverse" not in shown and "--no-input-header" in shown


def test_a_later_file_wins_key_by_key(linkkit, configured, monkeypatch):
    monkeypatch.setenv("LINKKIT_CONFIG", f"etc/c.toml:{write('mine.toml', 'select.n = 3')}")
    assert chosen(linkkit("select", "g.tsv")) == "cda"
    assert chosen(linkkit("--config", write("last.toml", "select.exclude = []"), "select", "g.tsv")) == "bcd"


def test_explain_reads_select_but_not_its_outputs(linkkit, configured):
    with open("etc/c.toml", "a") as file:
        file.write('output = "fetch.txt"\nformat = "heritrix"\n[explain]\nn = 1\n')
    answers = linkkit("--config", "etc/c.toml", "explain", "g.tsv", *map(url, "bcd"), "--json").json
    assert [answer["selected"] for answer in answers] == [False, True, False]
    assert not Path("etc/fetch.txt").exists()


def test_status_reads_select(linkkit, configured):
    linkkit("ingest", "g.tsv", "--into", "s.lk")
    assert linkkit("status", "s.lk", "--json").json["frontier"] == 1
    assert linkkit("--config", "etc/c.toml", "status", "s.lk", "--json").json["frontier"] == 0


def test_flags_dates_required_options_and_run_options(linkkit, monkeypatch):
    write(
        "c.toml",
        '[ingest]\ninto = "s.lk"\nfetched-at = 2024-01-02\n[links]\nin = true\nthreads = 3\n'
        "[private.hits]\nrounds = 5\n",
    )
    monkeypatch.setenv("LINKKIT_CONFIG", "c.toml")
    linkkit("ingest", stdin=url_edges("ab"))
    limits, threads = resources.limits, []
    monkeypatch.setattr(resources, "limits", lambda *a, **k: threads.extend(a[:1]) or limits(*a, **k))
    assert letters(linkkit("links", "s.lk", url("b")).lines) == "ba"
    assert linkkit("--threads", 1, "links", "s.lk", url("b"), "--out").lines == []
    assert threads == [3, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[select]\ndomain-caps = 5", "did you mean 'domain-cap'"),
        ("[selct]\nn = 5", "did you mean 'select'"),
        ("[pagerank]\ndomain-cap = 5", "[pagerank]: 'domain-cap' is not an option"),
        ("n = 5", "such as [select]"),
        ("[select]\nn = 1.5", "n: '1.5' is not a count"),
        ("[select]\nn = [1]", "takes one number"),
        ('[select]\nunfetched = "no"', "true or false"),
        ("[select]\nretry-after = 5", "not a duration"),
        ("[select]\npolicy = hybrid", "line 2"),
        ('[select]\noutput = "c.toml"', "same file"),
    ],
)
def test_a_slip_is_an_error_that_names_the_file(linkkit, text, cause):
    said = linkkit("--config", write("c.toml", text + "\n"), "select", stdin=GRAPH, status=2).err
    assert "c.toml" in said and cause in said


def test_a_missing_file_is_an_error(linkkit, monkeypatch):
    monkeypatch.setenv("LINKKIT_CONFIG", "gone.toml")
    assert "gone.toml" in linkkit("select", stdin=GRAPH, status=1).err
    linkkit("select", "--help")


def test_every_command_is_listed_under_a_task(linkkit):
    shown = linkkit("--help").out
    assert all(f"\n  {module.name} " in shown for module in pkgutil.iter_modules(commands.__path__))
    assert re.search(r"what to crawl next:\n  crawl .*\n  select ", shown)


def test_help_has_own_options_first_and_no_ranges(linkkit):
    shown = linkkit("select", "--help").out
    assert shown.index("  --policy") < shown.index("  -o,") < shown.index("  --weighted")
    assert not [context.command_path for context in reference.contexts() if "x>=" in context.get_help()]
