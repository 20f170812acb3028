"""Whatever goes wrong, a store is wholly old, wholly new, or its damage is named."""

import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from linkkit._runtime.files import durable
from linkkit.store.manifest import read_manifest
from linkkit.store.writer import writing
from tests.graphs import letters, url_edges, write
from tests.store.old_formats import as_format_1

LINKKIT = [sys.executable, "-m", "linkkit"]


class Killed(BaseException):
    """Stands for a death after which no clean-up works."""


def fail_nth(patch, number, error):
    """Make the nth durable call fail, and every one after it. Returns the calls made."""
    calls = []

    def failing(real):
        def call(*arguments):
            calls.append(real.__name__)
            if len(calls) > number:
                raise error()
            return real(*arguments)

        return call

    for name in ("write", "sync", "rename", "link"):
        patch.setattr(durable, name, failing(getattr(durable, name)))
    return calls


def state(linkkit, store="s.lk"):
    result = linkkit("export", store, "--weighted", status=None)
    assert result.status in (0, 1), result.err
    return result.out


def manifest(store):
    return Path(store, "manifest.json").read_text()


def assert_tidy(linkkit):
    linkkit("verify", "s.lk")
    assert {path.name for path in Path("s.lk").iterdir()} <= {"manifest.json", "lock", "facts", "derived"}
    assert set(os.listdir("s.lk/facts")) == read_manifest(Path("s.lk")).own_files


def prepare(linkkit, ingests):
    write("new.tsv", url_edges("xy") + "http://x.example/\thttp://[\n")
    for number in range(ingests):
        linkkit("ingest", "--into", "old.lk", stdin=url_edges(f"a{'bcdefghijk'[number]}"))


def reset():
    shutil.rmtree("s.lk", ignore_errors=True)
    if Path("old.lk").exists():
        shutil.copytree("old.lk", "s.lk")


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize(
    ("ingests", "command"),
    [
        (0, ["ingest", "new.tsv", "--into", "s.lk"]),
        (1, ["ingest", "new.tsv", "--into", "s.lk"]),
        (2, ["undo", "s.lk", "1"]),
        (9, ["compact", "s.lk"]),
        (2, ["forget", "s.lk", "b.example", "--yes"]),
    ],
)
def test_every_durable_call_fails_in_turn(linkkit, monkeypatch, ingests, command, killed):
    prepare(linkkit, ingests)
    reset()
    old = state(linkkit)
    linkkit(*command)
    new = state(linkkit)
    for number in itertools.count():
        reset()
        with monkeypatch.context() as patch:
            calls = fail_nth(
                patch, number, Killed if killed else lambda: OSError(errno.ENOSPC, "No space left")
            )
            if killed:
                patch.setattr("linkkit.store.writer.tidy", lambda *_: None)
                patch.setattr(shutil, "rmtree", lambda *_, **__: None)
            try:
                result = linkkit(*command, "-q", status=None)
            except Killed:
                result = None
        if len(calls) <= number:
            break
        if not killed:
            only_tidying_failed = result.status == 0 and manifest("s.lk") != manifest("old.lk")
            assert only_tidying_failed or (result.status == 1 and "No space left" in result.err)
            assert not list(Path().glob(f"s.lk/{durable.WORKSPACE_PREFIX}*"))
        was_committed = state(linkkit) != old
        assert state(linkkit) in (old, new)
        linkkit(*command, status=1 if command[0] == "undo" and was_committed else 0)
        assert state(linkkit) == new
        assert_tidy(linkkit)
    assert {"write", "sync", "rename"} <= set(calls)


@pytest.mark.parametrize(
    ("format", "lost"), [(1, False), (1, True), (2, True)], ids=["upgrade", "repair 1", "repair 2"]
)
def test_a_kill_and_a_lost_manifest_together_cost_no_facts(linkkit, monkeypatch, format, lost):
    """The manifest is lost either before a repair that is killed, or after an ingest that was."""
    prepare(linkkit, 2)
    if format == 1:
        as_format_1("old.lk")
    reset()
    old = state(linkkit)
    linkkit("ingest", "new.tsv", "--into", "s.lk")
    new = state(linkkit)
    for number in itertools.count():
        reset()
        Path("s.lk/manifest.json").unlink() if lost else None
        with monkeypatch.context() as patch, suppress(Killed):
            calls = fail_nth(patch, number, Killed)
            patch.setattr("linkkit.store.writer.tidy", lambda *_: None)
            linkkit(*(["repair", "s.lk"] if lost else ["ingest", "new.tsv", "--into", "s.lk"]))
        assert lost or state(linkkit) in (old, new)
        Path("s.lk/manifest.json").unlink(missing_ok=True)
        linkkit("repair", "s.lk")
        assert state(linkkit) in (old, new)
        assert_tidy(linkkit)
        if len(calls) <= number:
            break
    assert number > 8


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("has_unnamed_files", [False, True])
def test_a_fetch_list_is_old_or_new_and_alone_in_its_folder(linkkit, monkeypatch, exists, has_unnamed_files):
    if not has_unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    Path("action").mkdir()
    target, new = Path("action/next.schedule"), "F+ http://b.example/\nF+ http://a.example/\n"
    real_write = durable.write

    def watched_write(*arguments):
        assert [path for path in target.parent.iterdir() if path.is_file()] == [target] * exists
        return real_write(*arguments)

    monkeypatch.setattr(durable, "write", watched_write)
    for number in itertools.count():
        target.write_text("old") if exists else target.unlink(missing_ok=True)
        with monkeypatch.context() as patch:
            calls = fail_nth(patch, number, lambda: OSError(errno.EIO, "Input/output error"))
            result = linkkit(
                "select", "--format", "heritrix", "-o", target, stdin=url_edges("ab"), status=None
            )
        assert [path.read_text() for path in target.parent.iterdir()] in ([new], ["old"] * exists)
        if len(calls) <= number:
            break
        assert result.status == 1 and "next.schedule" in result.err
    assert number >= 3 and target.read_text() == new


def test_derived_files_that_cannot_be_written_change_nothing(linkkit, monkeypatch):
    prepare(linkkit, 2)
    expected = linkkit("select", "old.lk", "--domain-cap", 1).raw
    shutil.rmtree("old.lk/derived")
    for number in itertools.count():
        reset()
        with monkeypatch.context() as patch:
            calls = fail_nth(patch, number, lambda: OSError(errno.EROFS, "Read-only file system"))
            result = linkkit("select", "s.lk", "--domain-cap", 1)
        assert (result.raw, result.err) == (expected, "")
        assert_tidy(linkkit)
        if len(calls) <= number:
            break
    assert number > 10


def damages(data):
    yield None
    if data:
        yield data[: len(data) // 2]
        yield b""
        for place in {0, len(data) // 3, len(data) // 2, len(data) - 2}:
            yield data[:place] + bytes([data[place] ^ 1]) + data[place:][1:]


@pytest.mark.parametrize("with_derived", [False, True])
def test_damage_to_any_file_is_mended_or_named(linkkit, with_derived):
    prepare(linkkit, 1)
    linkkit("ingest", "new.tsv", "--into", "old.lk")
    command = ["select", "--policy", "td-indegree", "--format", "tsv"]
    expected = linkkit(*command, "old.lk").raw
    if not with_derived:
        shutil.rmtree("old.lk/derived")
    for original in [path for path in Path("old.lk").rglob("*") if path.is_file()]:
        for damage in damages(original.read_bytes()):
            reset()
            path = "s.lk" / original.relative_to("old.lk")
            path.unlink() if damage is None else path.write_bytes(damage)
            result = linkkit(*command, "s.lk", status=None)
            if "derived" in path.parts or path.name == "lock":
                assert (result.status, result.raw) == (0, expected)
                assert linkkit("verify", "s.lk").err == ""
            else:
                assert result.raw == expected or (result.status, result.raw) == (3, b"")
                assert path.name in linkkit("verify", "s.lk", status=3).err


def test_every_byte_of_the_manifest_is_checked(linkkit):
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab"))
    path = Path("s.lk/manifest.json")
    data = path.read_bytes()
    for place in range(len(data)):
        path.write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        linkkit("verify", "s.lk", status=3)


def test_a_store_that_lost_its_manifest_is_not_taken_for_a_new_one(linkkit):
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab"))
    Path("s.lk/manifest.json").unlink()
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("cd"), status=3)
    assert len(list(Path("s.lk/facts").glob("*.parquet"))) == 3


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def has_workspace():
    return any(Path("s.lk").glob(f"{durable.WORKSPACE_PREFIX}*"))


def test_ingests_killed_at_random_moments(linkkit):
    prepare(linkkit, 1)
    write("big.tsv", "".join(f"http://x.example/{n % 999}\thttp://y.example/{n}\n" for n in range(30_000)))
    command = ["ingest", "big.tsv", "--into", "s.lk"]
    reset()
    old = state(linkkit)
    with subprocess.Popen([*LINKKIT, *command]):
        wait_for(has_workspace)
        start = time.monotonic()
        wait_for(lambda: not has_workspace())
        duration = time.monotonic() - start
    new, rng = state(linkkit), random.Random(0)
    for _ in range(8):
        reset()
        with subprocess.Popen([*LINKKIT, *command]) as process:
            wait_for(lambda: has_workspace() or process.poll() is not None)
            time.sleep(rng.uniform(0, 1.2 * duration))
            process.kill()
        assert state(linkkit) in (old, new)
        linkkit(*command)
        assert state(linkkit) == new
        assert_tidy(linkkit)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(linkkit, number):
    def hear_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits them ignored

    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*LINKKIT, "ingest", "--into", "s.lk"], preexec_fn=hear_interrupts, **pipes
    ) as process:
        wait_for(Path("s.lk/manifest.json").exists)
        process.send_signal(number)
        process.stdin.close()  # as its writer would, in a pipeline that the same signal reaches
        assert (process.wait(60), process.stderr.read()) == (128 + number, b"")
    assert not Path("s.lk").exists()


def test_a_second_writer_exits_75_and_readers_go_on(linkkit):
    prepare(linkkit, 1)
    with writing(Path("old.lk")):
        for command in (
            ["ingest", "new.tsv", "--into", "old.lk"],
            ["undo", "old.lk", 1],
            ["compact", "old.lk"],
        ):
            assert "--wait" in linkkit(*command, status=75).err
        assert letters(linkkit("export", "old.lk").lines) == "ab"


def test_two_writers_race_a_reader(linkkit):
    """Each ingest adds a pair of links, from two files; no reader may see half of a pair."""
    linkkit("ingest", "--into", "s.lk", stdin="0\t1\n1\t0\n")
    script = """
import sys
from pathlib import Path
from linkkit import api
for node in range(int(sys.argv[1]), 42, 2):
    Path(f"{node}.out").write_text(f"0\\t{node}\\n")
    Path(f"{node}.in").write_text(f"{node}\\t0\\n")
    api.ingest([f"{node}.out", f"{node}.in"], "s.lk", wait=True)
    api.compact("s.lk", wait=True)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, first]) for first in "23"]
    seen = set()
    while True:
        finished = all(writer.poll() is not None for writer in writers)
        links = set(map(tuple, linkkit("export", "s.lk").rows))
        assert links >= seen and links == {(target, source) for source, target in links}
        seen = links
        if finished:
            break
    assert [writer.returncode for writer in writers] == [0, 0] and len(seen) == 82
    linkkit("compact", "s.lk")
    assert_tidy(linkkit)
