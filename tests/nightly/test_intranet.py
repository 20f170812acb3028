"""nightly.sh with nothing in between: the installed linkkit, and wget straight to a site on this machine."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

RECIPE = Path(__file__).parents[2] / "docs/nightly.sh"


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
def test_wget_fetches_every_page_once(tmp_path, site):
    home, requests, paths = site
    fetch_list = tmp_path / "fetch.txt"
    fetch_list.write_text(home + "\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "WAIT": "0", "no_proxy": "127.0.0.1"}
    handed_out = []
    for _ in range(10):
        if not (urls := fetch_list.read_text().split()):
            break
        handed_out += urls
        subprocess.run([RECIPE, tmp_path, "--retry-after", "1d"], env=environment, check=True, timeout=120)
    assert fetch_list.read_text() == ""
    assert requests == dict.fromkeys([*paths, "/robots.txt"], 1)
    assert sum(page.endswith("/dead") for page in handed_out) == 1
