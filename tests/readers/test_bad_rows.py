"""Bad rows leak no password and take bounded memory."""

import gzip
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from linkkit.readers.fields.redaction import redact, redact_all

GOOD = "https://a.example/\thttps://b.example/\t1\n"
JSON = '{"source": "https://a.example/", "target": "https://b.example/"}\n'
SECRETS = [
    "https://bob:hunter2@c.example/",
    r'{"source": "https:\/\/bob:hunter2@c.exa',
    "https://bob:hunter2",
    "https://bob:hun/ter2@c.example/",
    "bob:hunter2@c.example",
    "https://hunter2@c.example/",
    '{"url": "x", "headers": {"Authorization": ["Bearer hunter2"], "a',
    "Cookie: id=hunter2",
    "/in?password=hunter2",
    "https://bob:" + "hunter2" * 300 + "@c.example/",
]


@pytest.mark.parametrize("text", SECRETS)
def test_python_and_arrow_hide_the_same(text):
    assert redact_all(pa.array([text])).to_pylist() == [redact(text)]
    assert "ter2" not in redact(text)


@pytest.mark.parametrize(
    "text", ["https://a.example/@bob", "https://a.example:8080/", "http://[::1]/\t12:30"]
)
def test_ordinary_urls_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "text",
    [GOOD + GOOD.replace("\t1", f"\t{secret}") for secret in SECRETS[:6]]
    + [JSON + secret for secret in SECRETS],
)
def test_a_password_reaches_no_message_or_store(linkkit, text):
    Path("links").write_text(text if text[0] == "{" else "source\ttarget\tweight\n" + text)
    said = linkkit("ingest", "links", "--into", "store").err
    rejects = linkkit("info", "store", "--rejects").out
    assert "1 bad row" in said and rejects and "ter2" not in said + rejects


@pytest.mark.parametrize("text", ["{}\n", "https://a.example/\t{}\n", "a,b,{}\nx,1,2\n"])
def test_a_password_in_a_side_file_reaches_no_message(linkkit, text):
    Path("seeds").write_text(text.format(SECRETS[0]))
    said = linkkit("pagerank", "--seeds", "seeds", stdin=GOOD, status=1).err
    assert "seeds" in said and "hunter2" not in said


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "shift_jis"])
def test_salvage_invents_no_rows_in_another_encoding(read, encoding):
    links = [(f"§{n}", f"§{n * 2654435761 % 2**32}") for n in range(100_000)]
    packed = gzip.compress("".join(f"{source}\t{target}\n" for source, target in links).encode(encoding), 1)
    result = read(packed[: len(packed) * 2 // 3], salvage=True, encoding=encoding)
    assert 60_000 < len(result.rows) < 70_000 and result.links == links[: len(result.rows)]


def test_a_file_of_bad_rows_is_refused_within_the_budget(tmp_path):
    (path := tmp_path / "links").write_text("source\ttarget\n" + "a\tb\n" * 300 + "x\n" * 1_000_000)
    program = (
        "import sys; from linkkit.cli.main import run; status = run(sys.argv[1:]);"
        "print(status, next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "info", path, "--memory", "256M"], capture_output=True
    )
    status, kilobytes = map(int, done.stdout.split())
    assert status == 1 and b"rows are bad" in done.stderr and kilobytes < 256 << 10
