from pathlib import Path

import pytest

from tests.readers.reading import FAULTS

BEFORE, AFTER = FAULTS / "frog-before.csv", FAULTS / "frog-after.csv"


@pytest.mark.parametrize("compacted", [False, True])
def test_a_second_undated_export_of_a_site_is_refused(linkkit, compacted):
    linkkit("ingest", BEFORE, "--into", "s")
    linkkit("ingest", FAULTS / "frog-french.csv", "--into", "s")
    if compacted:
        linkkit("compact", "s")
    links = linkkit("export", "s").out
    assert "second export of s.example" in linkkit("ingest", AFTER, "--into", "s", status=1).err
    assert linkkit("export", "s").out == links
    linkkit("ingest", AFTER, "--into", "s", "--fetched-at", "2024-02-01")
    assert "/old" not in linkkit("export", "s").out


def test_two_in_one_ingest_are_refused_too(linkkit):
    assert "--fetched-at" in linkkit("ingest", BEFORE, AFTER, "--into", "s", status=1).err
    assert not Path("s").exists()


def test_the_same_export_again_is_only_skipped(linkkit):
    linkkit("ingest", BEFORE, BEFORE, "--into", "s")
    linkkit("ingest", BEFORE, "--into", "s")
    assert len(linkkit("info", "s", "--json").json["ingests"]) == 1


def test_a_partition_dates_an_export(linkkit):
    for day, export in (("01", BEFORE), ("02", AFTER)):
        (folder := Path(f"fetched_at=2024-01-{day}")).mkdir()
        (folder / "links.csv").write_bytes(export.read_bytes())
    linkkit("ingest", "fetched_at=*/links.csv", "--into", "s")
    assert "/old" not in linkkit("export", "s").out


@pytest.mark.parametrize("nodes", ["name", "host"])
def test_an_export_read_as_other_nodes_may_have_a_source_that_is_no_url(linkkit, nodes):
    rows = "Type,Source,Destination,Follow\nHyperlink,https://s.example/,{},true\nHyperlink,odd,even,true\n"
    linkkit("ingest", "--into", "s", "--nodes", nodes, stdin=rows.format("https://s.example/a"))
    again = linkkit(
        "ingest", "--into", "s", "--nodes", nodes, stdin=rows.format("https://s.example/b"), status=1
    )
    assert "second export of s.example" in again.err
