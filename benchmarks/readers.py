"""Reading the same links as TSV, quoted CSV, JSON Lines and Parquet, and taking links out of a WARC file.

Usage: python -m benchmarks.readers [--warc-against FOLDER]

With `--warc-against`, it only compares reading the WARC file with the linkkit that is checked out in FOLDER.
Against the first release, that is the cost of canonicals, digests and sketches.
"""

import argparse
import filecmp
import gzip
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks.datasets import docs_crawl, flawed, made_once
from benchmarks.docs_crawl import SITES, unpack
from benchmarks.harness import LINKKIT, WORK, Measure, medians, report, time_process
from linkkit._runtime import resources
from linkkit.writers.text import jsonl_lines

PEER = Path(__file__).parent / "peers" / "warcio_soup.py"
PAGE_STEP = 10
"""The WARC file holds one in this many of docs-crawl's pages."""


def batches() -> pa.RecordBatchReader:
    types = csv.ConvertOptions(column_types=dict.fromkeys(["source", "target", "rel"], pa.string()))
    tabs = csv.ParseOptions(delimiter="\t", quote_char=False)
    return csv.open_csv(
        docs_crawl(), csv.ReadOptions(block_size=16 << 20), parse_options=tabs, convert_options=types
    )


def write_csv(file: BinaryIO) -> None:
    reader = batches()
    with csv.CSVWriter(
        file, reader.schema, write_options=csv.WriteOptions(quoting_style="all_valid")
    ) as writer:
        for batch in reader:
            writer.write(batch)


def write_jsonl(file: BinaryIO) -> None:
    file.writelines(map(jsonl_lines, batches()))


def write_parquet(file: BinaryIO) -> None:
    reader = batches()
    with pq.ParquetWriter(file, reader.schema) as writer:
        for batch in reader:
            writer.write(batch)


def pages() -> Iterator[tuple[str, Path]]:
    (WORK / "sites").mkdir(parents=True, exist_ok=True)
    for package, (folder, base) in SITES.items():
        root = unpack(package, WORK / "sites") / folder
        found = [page for page in sorted(root.rglob("*.html")) if page.is_file()]
        yield from ((base + quote(page.relative_to(root).as_posix()), page) for page in found[::PAGE_STEP])


def write_warc(file: BinaryIO) -> None:
    for url, page in pages():
        block = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n" + page.read_bytes()
        header = (
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\n"
            "WARC-Date: 2024-05-01T12:00:00Z\r\n"
            f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
        )
        file.write(gzip.compress(header.encode() + block + b"\r\n\r\n", 6, mtime=0))


def ingest(path: Path, store: Path, linkkit: Sequence[object] = LINKKIT) -> Measure:
    shutil.rmtree(store, ignore_errors=True)
    return time_process([*linkkit, "ingest", path, "--into", store, "-q"])


def exported(graph: Path) -> Path:
    command = [*LINKKIT, "export", graph, "--keep-duplicates", "--keep-redirects", "-q"]
    time_process(command, stdout=(links := graph.with_suffix(".links")))
    return links


def compare_formats(scratch: Path) -> None:
    inputs = {
        "TSV": docs_crawl(),
        "quoted CSV": made_once("docs-crawl.csv", write_csv),
        "TSV with a bad row in every 5,000": flawed(docs_crawl()),
        "JSON Lines": made_once("docs-crawl.jsonl", write_jsonl),
        "Parquet": made_once("docs-crawl.parquet", write_parquet),
    }
    measures = medians({name: partial(ingest, path, scratch / name) for name, path in inputs.items()})
    first, *others = (exported(scratch / name) for name in inputs)
    if not all(filecmp.cmp(first, other, shallow=False) for other in others):
        sys.exit("the formats gave different links")
    for name, measure in measures.items():
        report(
            f"ingest docs-crawl, {name} ({measure.seconds / measures['TSV'].seconds:.2f}× TSV's time)",
            {name: measure},
        )


def compare_warc(scratch: Path) -> None:
    archive, store, theirs = (
        made_once("docs-crawl.warc.gz", write_warc),
        scratch / "warc",
        scratch / "peer.tsv",
    )
    script = [sys.executable, PEER, archive]
    cores = resources.threads()
    measures = medians(
        {
            "linkkit": partial(ingest, archive, store),
            "warcio + BeautifulSoup": partial(time_process, script, stdout=theirs),
            f"warcio + BeautifulSoup in {cores} processes": partial(
                time_process, [*script, cores], stdout=theirs
            ),
        }
    )
    ours, peers = (set(exported(graph).read_bytes().splitlines()) for graph in (store, theirs))
    # urljoin and lxml are not quite a browser, so a few odd links differ.
    if len(ours ^ peers) > len(ours) / 1000:
        sys.exit(f"{len(ours ^ peers):,} of {len(ours):,} links differ from the peer's")
    job = f"{archive.stat().st_size / 1e6:,.0f} MB of gzipped WARC to {len(ours):,} links"
    job += f" ({len(ours ^ peers):,} differ)"
    for peer in list(measures)[1:]:
        report(job, {name: measures[name] for name in ("linkkit", peer)})


def compare_versions(scratch: Path, other: Path) -> None:
    archive = made_once("docs-crawl.warc.gz", write_warc)
    # `python -m` finds the package in the working folder before the installed one.
    theirs = ["env", "-C", other, sys.executable, "-m", "linkkit"]
    measures = medians(
        {
            "this linkkit": partial(ingest, archive.resolve(), scratch / "ours"),
            "the other linkkit": partial(ingest, archive.resolve(), scratch.resolve() / "theirs", theirs),
        }
    )
    ours, others = measures.values()
    report(f"ingest a WARC file ({ours.seconds / others.seconds - 1:+.0%} against {other})", measures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warc-against", type=Path, metavar="FOLDER")
    other = parser.parse_args().warc_against
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        if other:
            compare_versions(Path(folder), other)
        else:
            compare_formats(Path(folder))
            compare_warc(Path(folder))
