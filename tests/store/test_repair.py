"""Committed facts are never deleted as leftovers, and a manifest can be rebuilt from what is on disk."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from linkkit.store.manifest import read_manifest
from tests.graphs import edges, url_edges, write
from tests.store.old_formats import as_format_1

MANIFEST = Path("s.lk/manifest.json")
FROZEN = Path(__file__).parent / "format-1/store"
WRITERS = [["ingest", "new.tsv", "--into", "s.lk"], ["undo", "s.lk", 1], ["compact", "s.lk"]]


def ingest(linkkit, numbers):
    """Every ingest repeats one link, so that an ingest counted twice shows in its weight."""
    for number in numbers:
        linkkit("ingest", "--into", "s.lk", stdin=url_edges(f"za a{'bcdefghijklmnopqrstuv'[number]}"))


def links(linkkit):
    return linkkit("export", "s.lk", "--weighted").out


def facts():
    return {path.name: path.read_bytes() for path in Path("s.lk/facts").glob("*.parquet")}


@pytest.mark.parametrize("format", [1, 2])
def test_an_old_manifest_costs_no_facts(linkkit, format):
    ingest(linkkit, [0])
    shutil.copytree("s.lk", "backup")
    ingest(linkkit, [1, 2, 3])
    expected, before = links(linkkit), facts()
    if format == 1:
        as_format_1(), as_format_1("backup")
    shutil.copy("backup/manifest.json", MANIFEST)
    write("new.tsv", url_edges("xy"))
    for command in (*WRITERS, ["select", "s.lk"]):
        assert "linkkit repair s.lk" in linkkit(*command, status=3).err
    said = linkkit("verify", "s.lk", status=3).err
    assert facts() == before and all(name in said for name in before if not name.startswith("000001"))
    linkkit("repair", "s.lk")
    assert (links(linkkit), facts()) == (expected, before)
    linkkit("undo", "s.lk", 4)
    ingest(linkkit, [3])
    assert links(linkkit) == expected and linkkit("verify", "s.lk").err == ""


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize("accident", ["lost", "garbled", "old manifest", "old backup copied over"])
@pytest.mark.parametrize("backup_at", [1, 2])
def test_undone_ingests_stay_undone_and_merged_ones_count_once(linkkit, format, accident, backup_at):
    ingest(linkkit, range(3))
    linkkit("undo", "s.lk", 2)
    shutil.copytree("s.lk", "backup1")
    ingest(linkkit, range(3, 10))
    shutil.copytree("s.lk", "backup2")
    linkkit("compact", "s.lk")
    ingest(linkkit, range(10, 12))
    linkkit("undo", "s.lk", 11)
    expected, ingests = links(linkkit), linkkit("info", "s.lk", "--ingests").rows
    backup = f"backup{backup_at}"
    if format == 1:
        as_format_1(), as_format_1(backup)
    match accident:
        case "lost":
            MANIFEST.unlink()
        case "garbled":
            MANIFEST.write_text("{")
        case "old manifest":
            shutil.copy(f"{backup}/manifest.json", MANIFEST)
        case _:
            shutil.copytree(backup, "s.lk", dirs_exist_ok=True)
    before = facts()
    linkkit("verify", "s.lk", status=3)
    linkkit("repair", "s.lk")
    assert (links(linkkit), facts()) == (expected, before)
    assert format == 1 or linkkit("info", "s.lk", "--ingests").rows == ingests


def test_an_ingest_undone_since_the_backup_stays_undone(linkkit):
    ingest(linkkit, range(3))
    shutil.copytree("s.lk", "backup")
    linkkit("undo", "s.lk", 3)
    expected = links(linkkit)
    for convert in (lambda _: None, as_format_1):
        convert("s.lk"), convert("backup")
        shutil.copy("backup/manifest.json", MANIFEST)
        assert "linkkit repair s.lk" in linkkit("verify", "s.lk", status=3).err
        linkkit("repair", "s.lk")
        assert links(linkkit) == expected


def test_the_facts_of_a_frozen_store_are_enough(linkkit):
    shutil.copytree(FROZEN, "whole.lk")
    shutil.copytree(FROZEN / "facts", "s.lk/facts")
    assert "without the hashes" in linkkit("repair", "s.lk").err
    for command in (["export", "--weighted"], ["info", "--rejects"], ["select", "--unfetched"]):
        assert linkkit(*command, "s.lk").out == linkkit(*command, "whole.lk").out != ""


@pytest.mark.parametrize("rows", [edges("ab"), "10\t9\n", "b.com\twww.a.com\n"])
def test_the_kind_of_node_is_recovered(linkkit, rows):
    linkkit("ingest", "--into", "s.lk", stdin=rows)
    kind = read_manifest(Path("s.lk")).kind
    as_format_1()
    MANIFEST.unlink()
    linkkit("repair", "s.lk")
    assert read_manifest(Path("s.lk")).kind == kind


def test_lost_facts_are_not_repaired_away(linkkit):
    ingest(linkkit, range(2))
    for path in Path("s.lk/facts").glob("000002-*"):
        path.unlink()
    assert "linkkit undo s.lk 2" in linkkit("repair", "s.lk", status=3).err
    linkkit("undo", "s.lk", 2)
    linkkit("verify", "s.lk")


def test_a_file_that_nothing_accounts_for_is_named_and_left(linkkit):
    ingest(linkkit, [0])
    stray = Path(write("s.lk/facts/mine.parquet", "notes"))
    ingest(linkkit, [1])
    assert "facts/mine.parquet" in linkkit("verify", "s.lk").err and stray.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can work in another user's store")
@pytest.mark.parametrize("lost", ["lock", "manifest.json"])
def test_root_leaves_everything_to_the_owner(linkkit, lost):
    ingest(linkkit, range(9))
    Path("s.lk", lost).unlink()
    for path in (Path("s.lk"), *Path("s.lk").rglob("*")):
        os.chown(path, 1234, 5678)
        path.chmod(0o750 if path.is_dir() else 0o640)
    write("new.tsv", url_edges("xy"))
    previous = os.umask(0o077)
    try:
        for command in (["repair", "s.lk"], *WRITERS, ["pagerank", "s.lk"]):
            linkkit(*command)
    finally:
        os.umask(previous)
    assert list(Path("s.lk/derived").iterdir())
    for path in Path("s.lk").rglob("*"):
        status = path.stat()
        mode = 0o750 if path.is_dir() else 0o640
        assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 5678, mode), path
