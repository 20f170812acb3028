"""Other people's files, against figures that were worked out apart from linkkit."""

import pytest

from linkkit.graph import Event
from tests.readers.reading import read_path


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("exports/screamingfrog-2017.csv", {"nodes": 228, "links": 667, "redirects_folded": 55}),
        ("exports/screamingfrog-2025.csv", {"nodes": 58, "links": 1417}),
        ("exports/nutch-readlinkdb.txt", {"rows_read": 13_396, "nodes": 1924, "links": 12_262}),
        ("exports/arch-domain-graph.csv", {"rows_read": 1097, "hosts": 279, "links": 345}),
        ("exports/heritrix-crawl.log", {"rows_read": 76, "links": 0}),
        ("snap/Wiki-Vote.txt", {"nodes": 7115, "links": 103_689}),
        ("snap/facebook_combined.txt", {"nodes": 4039, "links": 88_234}),
        ("snap/email-Eu-core.csv", {"nodes": 1005, "rows_read": 25_571}),
        ("snap/karate.mtx", {"nodes": 34, "links": 156, "rows_read": 78}),
    ],
)
def test_counts(linkkit, public_data, name, expected):
    info = linkkit("info", public_data / name, "--json").json
    assert {key: info[key] for key in expected} == expected


def test_advertools(public_data):
    rows = [row for row in read_path(public_data / "exports/advertools.jl").rows if not row["implied"]]
    statuses = list({row["line"]: row["status"] for row in rows}.values())
    assert (len(statuses), statuses.count(403), sum(bool(row["target"]) for row in rows)) == (28, 8, 1795)


def test_an_archive_with_revisits_and_false_chunking(public_data):
    result = read_path(public_data / "warc/iana.warc.gz")
    events = list(dict(result.columns("line", "event")).values())
    assert (events.count(None), events.count(Event.UNCHANGED), result.rejects) == (48, 123, [])
    assert ("http://www.iana.org/", "http://www.iana.org/about/") in result.links


@pytest.mark.parametrize(("name", "nodes", "links"), [("directed", 10, 17), ("undirected", 9, 12)])
def test_graphalytics(linkkit, public_data, name, nodes, links):
    stem = public_data / f"graphalytics/example-{name}"
    info = linkkit("info", f"{stem}.e", "--vertices", f"{stem}.v", "--json").json
    assert (info["nodes"], info["links"]) == (nodes, links)
