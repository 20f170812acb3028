"""The nightly loop with a real crawler, on a site that this test serves."""

import os
import shutil
import socket
import subprocess
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest


@pytest.fixture
def site():
    requests = Counter()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, but never listening
        pages = {
            "/": ["a", "/b#part", "mailto:x@a.example", f"http://127.0.0.1:{closed.getsockname()[1]}/dead"],
            "/a": ["/old", "/x|y", "/missing"],
            "/b": ["/", "/a"],
            "/x|y": ["/deep"],
            "/new": ["/"],
            "/deep": [],
        }

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                path = unquote(self.path)
                requests[path] += 1
                body = "".join(f'<a href="{href}">link</a>' for href in pages.get(path, [])).encode()
                self.send_response(200 if path in pages else 301 if path == "/old" else 404)
                if path == "/old":
                    self.send_header("Location", "/new")
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}/", requests, [*pages, "/old", "/missing"]
            server.shutdown()


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is not installed")
@pytest.mark.parametrize("retry_after", ["1d", "0s"])
def test_wget_fetches_every_page_once(linkkit, site, retry_after):
    home, requests, paths = site
    fetch_list = Path("fetch.txt")
    fetch_list.write_text(home + "\n")
    handed_out = []
    for night in range(10):
        if not (urls := fetch_list.read_text().split()):
            break
        handed_out += urls
        wget = [
            "wget",
            "-q",
            "--no-proxy",
            "--tries=1",
            "--max-redirect=0",
            "-O",
            os.devnull,
            "-i",
            fetch_list,
        ]
        subprocess.run([*wget, f"--warc-file={night}"], timeout=60)
        linkkit("ingest", f"{night}.warc.gz", "--attempted", fetch_list, "--into", "s.lk")
        linkkit("select", "s.lk", "--unfetched", "--retry-after", retry_after, "-o", fetch_list)
    assert fetch_list.read_text() == ""
    assert requests == dict.fromkeys(paths, 1)
    assert sum(page.endswith("/dead") for page in handed_out) == (3 if retry_after == "0s" else 1)
