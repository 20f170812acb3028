"""A password in an input reaches no message, reject or store."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.graphs import write

SECRET = "hunter2"
GOOD = "https://a.example/\thttps://b.example/\t1\n" * 30
GOOD_JSON = '{"source": "https://a.example/", "target": "https://b.example/"}\n' * 30


def stored_text(store):
    tables = (pq.read_table(file).to_pylist() for file in Path(store, "facts").glob("*.parquet"))
    return f"{list(tables)} {Path(store, 'manifest.json').read_text()}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("w.tsv", f"{GOOD}https://a.example/\thttps://c.example/\thttps://u:{SECRET}@c.example/\n"),
        ("w.tsv", f"{GOOD}https://a.example/\thttps://u:{SECRET}@bad host/\t1\n"),
        ("w.tsv", f"{GOOD}{'x' * 485} https://u:{SECRET}@c.example/\thttps://b.example/\t1\n"),
        ("cut.jsonl", f'{GOOD_JSON}{{"source": "https:\\/\\/u:{SECRET}@a.example\\/", "tar\n'),
        ("cut.jsonl", f'{GOOD_JSON}{{"headers": {{"Authorization": "Bearer {SECRET}"}}, "sou\n'),
        ("c.tsv", f"source\ttarget\tcanonical\nhttps://a.example/\thttps://b.example/\thttps://u:{SECRET}@a.example/c\n"),
    ],
)  # fmt: skip
def test_in_a_row(linkkit, name, text):
    said = linkkit("ingest", write(name, text), "--into", "s.lk").err
    assert SECRET[:5] not in said + linkkit("info", "s.lk", "--rejects").out + stored_text("s.lk")


@pytest.mark.parametrize("option", ["--seeds", "--attempted"])
@pytest.mark.parametrize(
    "line", [f"https://u:{SECRET}@c.example/", f"https://u:{SECRET}@bad host/", f"u:{SECRET}@c.example/"]
)
def test_in_a_list_of_urls(linkkit, option, line):
    urls = write("urls.txt", "".join(f"https://a.example/{page}\n" for page in range(30)) + f"{line}\n")
    said = linkkit("ingest", option, urls, "--into", "s.lk").err
    assert SECRET not in said + stored_text("s.lk")
