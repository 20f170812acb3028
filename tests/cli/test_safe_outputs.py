"""No output lands on an input or in a store, and a command's outputs appear together or not at all."""

import errno
import itertools
import os
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pyarrow as pa
import pytest

from linkkit import api
from linkkit._runtime import files
from linkkit._runtime.files import durable
from linkkit.api import save_graphml, save_table
from linkkit.errors import UsageError
from tests import reference
from tests.graphs import url, url_edges, write


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def inputs(linkkit):
    os.mkdir("parts")
    for name in ("links.tsv", "parts/1.tsv", "far.tsv"):
        write(name, url_edges("ab bc"))
    write("side.txt", url("a"))
    write("ids.tsv", "0\t1\n")
    write("g.nodes.tsv", "0\ta\n1\tb\n")
    os.symlink("links.tsv", "soft.tsv")
    os.symlink("../far.tsv", "parts/2.tsv")
    os.link("links.tsv", "hard.tsv")
    linkkit("ingest", "links.tsv", "--into", "s.lk")
    linkkit("compress", "links.tsv", "-o", "c")
    os.symlink("s.lk/facts", "door")


@pytest.mark.parametrize(
    "command",
    [
        "select links.tsv -o links.tsv",
        "pagerank links.tsv -o parts/../links.tsv",
        "select links.tsv -o soft.tsv",
        "select soft.tsv -o links.tsv",
        "select links.tsv -o hard.tsv",
        "select 'l*.tsv' -o links.tsv",
        "select 'l*.tsv' -o later.tsv",
        "select parts -o parts/1.tsv",
        "select parts -o parts/new.tsv",
        "select parts -o far.tsv",
        "select links.tsv --exclude side.txt -o side.txt",
        "select links.tsv --seeds side.txt --report side.txt",
        "stability side.txt side.txt -o side.txt",
        "build ids.tsv -o g.npz --vertices g.nodes.tsv",
        "export c -o c.offsets",
        "export c.graph -o c.names.parquet",
        "compress c.graph -o c",
        "select s.lk -o s.lk",
        "select s.lk -o s.lk/manifest.json",
        "select links.tsv -o s.lk/facts/new.txt",
        "select links.tsv -o door/new.txt",
        "compress links.tsv -o s.lk/c",
        "degrees links.tsv --plot s.lk/plot.png",
        "private keygen alder --out s.lk",
        "ingest links.tsv --into s.lk/inner.lk",
        "select links.tsv -o out --report ./out",
        "select links.tsv --report -",
    ],
)
def test_an_output_in_the_wrong_place_is_refused(linkkit, inputs, command):
    before = contents()
    result = linkkit(*shlex.split(command), status=2)
    assert (result.out, contents()) == ("", before)
    assert "--help" not in result.err  # so it was refused for the place, and not as a bad command line


@pytest.mark.parametrize("redirected", ["-o links.tsv < links.tsv", "links.tsv >> links.tsv"])
def test_redirections_are_seen_through(linkkit, redirected):
    write("links.tsv", url_edges("ab"))
    done = subprocess.run(f"{sys.executable} -m linkkit select {redirected}", shell=True, capture_output=True)
    assert (done.returncode, Path("links.tsv").read_text()) == (2, url_edges("ab"))
    assert b"the same file" in done.stderr


def test_places_that_only_look_wrong_are_allowed(linkkit, inputs):
    linkkit("compress", "parts", "-o", "parts")
    linkkit("select", "l*.tsv", "-o", "parts/links.tsv")
    linkkit("select", "s.lk", "-o", "s.lk/../s.lk.txt")
    linkkit("select", "s.lk", "-o", os.devnull, "--report", os.devnull)
    assert all(map(os.path.exists, ["parts/links.tsv", "s.lk.txt", "parts.graph"]))


def test_every_path_is_declared_as_one():
    """The guard finds a command's files by their parameters' type."""
    for context in reference.contexts():
        for parameter in context.command.params:
            if parameter.metavar in ("FILE", "FOLDER", "DIR", "STORE", "GRAPH"):
                assert isinstance(parameter.type, click.Path), (context.command_path, parameter.name)


def test_the_api_is_guarded_too(inputs):
    before, table = contents(), pa.table({"a": [1]})
    for call in (
        lambda: api.save_matrix(
            api.load("ids.tsv", reading=api.ReadOptions(vertices=("g.nodes.tsv",))), "g.npz"
        ),
        lambda: api.compress(api.load("c.graph"), "c"),
        lambda: save_graphml(api.load("c"), "c.offsets"),
        lambda: save_table(table, "s.lk/manifest.json"),
    ):
        with pytest.raises(UsageError, match=r"same file|into the store"):
            call()
    assert contents() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize("options", ["-o old --report /dev/full", "-o /dev/full --report old"])
def test_one_full_output_leaves_the_other_as_it_was(linkkit, options):
    write("old", "yesterday")
    assert "/dev/full: No space" in linkkit("select", *options.split(), stdin=url_edges("ab"), status=1).err
    assert contents() == {Path("old"): b"yesterday"}


@pytest.mark.parametrize("old", [[], ["list.txt"], ["list.txt", "report.json"]], ids=str)
@pytest.mark.parametrize("has_links", [True, False])
def test_whichever_durable_call_fails_no_output_changes(linkkit, monkeypatch, old, has_links):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not has_links:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
        monkeypatch.setattr(os, "link", refuse)
    for name in old:
        write(name, "yesterday")
    before = contents()
    for failing in itertools.count():
        calls = itertools.count(-failing)
        with monkeypatch.context() as patch:
            for name in ("write", "sync", "rename", "link"):
                real = getattr(durable, name)
                patch.setattr(durable, name, lambda *a, f=real, c=calls: f(*a) if next(c) else refuse())
            command = ["select", "-o", "list.txt", "--report", "report.json"]
            if linkkit(*command, stdin=url_edges("ab"), status=None).status == 0:
                break
        assert contents() == before
    assert failing >= 7 and len(contents()) == 2 and b"yesterday" not in contents().values()


def test_many_outputs_need_few_descriptors(tmp_path):
    with files.transaction():
        for number in range(300):
            with files.replacing(tmp_path / str(number)) as sink:
                sink.write(b"%d" % number)
        assert len(os.listdir("/dev/fd")) < 200 and not any(path.is_file() for path in tmp_path.iterdir())
    assert sorted(int(path.read_text()) for path in tmp_path.iterdir()) == list(range(300))
