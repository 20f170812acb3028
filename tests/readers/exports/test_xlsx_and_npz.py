"""Workbooks and scipy's matrices."""

import io
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from linkkit.errors import InputError, LinkkitError
from linkkit.readers import NODE, Column, read_table
from tests.graphs import SAMPLES

A, B, C = (f"https://{name}.example/" for name in "abc")


def workbook(*sheets, corner=(0, 0)):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    pytest.importorskip("python_calamine")
    options = {"in_memory": True, "default_date_format": "dd/mm/yyyy"}
    with xlsxwriter.Workbook(file := io.BytesIO(), options) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(corner[0] + at, corner[1], row)
    return file.getvalue()


@pytest.mark.parametrize("corner", [(0, 0), (2, 1)])
def test_a_sheet_keeps_its_types(read, corner):
    rows = [
        ["My links"],
        ["Source", "Target", "Weight", "fetched_at", "nofollow", "anchor"],
        [1, 20, 1.234, datetime(2024, 2, 1, 12), True, 'say "hi",\n\tnow'],
        [20, "007", "2,5", None, False],
        [3, 4, "many"],
    ]
    result = read(workbook([], rows, corner=corner), anchors=True)
    assert result.columns("source", "target", "weight", "fetched_at", "nofollow", "anchor") == [
        ("1", "20", 1.234, datetime(2024, 2, 1, 12, tzinfo=UTC), True, 'say "hi",  now'),
        ("20", "007", 2.5, None, False, ""),
    ]
    assert (result.format, list(result.bad)) == ("xlsx", [5 + corner[0]])


def test_a_sheet_with_no_header_may_start_anywhere(read):
    assert read(workbook([[A, B], [B, C]], corner=(3, 2))).links == [(A, B), (B, C)]


def test_screaming_frogs_sheets_continue_one_another(read, caplog):
    header = ["Type", "Source", "Destination", "Status Code", "Follow"]
    sheets = [header, ["Hyperlink", A, B, 200, True]], [["Notes"]], [header, ["Hyperlink", B, C, 404, True]]
    result = read(workbook(*sheets))
    assert result.format == "screamingfrog" and result.links[:2] == [(A, B), (B, C)]
    assert (C, 404) in result.columns("source", "status") and "'Sheet2' is not read" in caplog.text


def test_a_side_file_may_be_a_workbook(write):
    path = write(workbook([["Page", "Score"], [A + "news,1", 1.234], [B, 2]]))
    found = read_table(path, [NODE, Column("score", numeric=True)])
    assert (found["node"].to_pylist(), found["score"].to_pylist()) == ([A + "news,1", B], [1.234, 2])


def test_workbooks_that_cannot_be_read(read):
    with pytest.raises(InputError, match="damaged workbook"):
        read(workbook([[A, B]])[:-200])
    with pytest.raises(LinkkitError, match="memory"):
        read(workbook([["a"], *[[]] * 1_000_000, [*[None] * 16_000, "b"]]))


@pytest.mark.parametrize("options", [[], ["--weighted"], ["--level", "host"]])
def test_a_built_matrix_reads_back(linkkit, options):
    linkkit("build", SAMPLES / "crawl.tsv.gz", "-o", "g.npz", *options)
    for command in (["export"], ["pagerank", "-n", 50]):
        assert (
            linkkit(*command, "g.npz", *options).out
            == linkkit(*command, SAMPLES / "crawl.tsv.gz", *options).out
        )


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_any_matrix_is_numbered_from_0(linkkit, form):
    scipy.sparse.save_npz("m.npz", scipy.sparse.coo_array(([2.5], ([0], [1])), (3, 3)).asformat(form))
    assert linkkit("export", "m.npz", "--weighted").rows == [["0", "1", "2.5"]]
    assert linkkit("info", "m.npz", "--json").json["nodes"] == 3
    Path("names").write_text("0\ta\n1\tb\n2\tc\n")
    assert linkkit("export", "m.npz", "--vertices", "names").rows == [["a", "b"]]


def test_matrices_that_cannot_be_read(linkkit):
    np.savez("dense.npz", np.eye(2))
    scipy.sparse.save_npz("wide.npz", scipy.sparse.csr_array(np.ones((2, 3))))
    scipy.sparse.save_npz("g.npz", scipy.sparse.csr_array(np.ones((2, 2))))
    Path("g.nodes.tsv").write_text("id\tnode\n0\ta\n")
    for name, cause in [("dense", "not a sparse matrix"), ("wide", "2 by 3"), ("g", "no name for")]:
        assert cause in linkkit("info", f"{name}.npz", status=1).err
