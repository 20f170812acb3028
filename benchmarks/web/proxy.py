"""Serve a made-up web to wget as a proxy on the loopback address, so that no name is ever resolved."""

import os
import ssl
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.web.site import Response


@contextmanager
def serving(get: Callable[[str], Response]) -> Iterator[dict[str, str]]:
    """Yield an environment in which `get` answers all of wget's requests, https ones too.

    A response's body may be an iterator of pieces, which is sent until it ends or the client leaves.
    """

    class Handler(BaseHTTPRequestHandler):
        origin = ""

        def do_CONNECT(self) -> None:
            self.send_response(200)
            self.end_headers()
            self.origin = "https://" + self.path.removesuffix(":443")
            with suppress(OSError), tls.wrap_socket(self.connection, server_side=True) as self.request:
                self.setup()
                self.handle_one_request()
                self.finish()
            self.close_connection = True
            self.wfile = open(os.devnull, "wb")  # noqa: SIM115 (the caller flushes and closes it)

        def do_GET(self) -> None:
            response = get(self.origin + self.path)
            if not response.status:
                return
            self.send_response(response.status)
            pieces, headers = response.body, response.headers
            if isinstance(pieces, bytes):
                pieces, headers = [pieces], {**headers, "Content-Length": str(len(pieces))}
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            with suppress(OSError):
                self.wfile.writelines(pieces)

        def log_message(self, *_: object) -> None:
            pass

    with tempfile.TemporaryDirectory() as temporary, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        folder = Path(temporary)
        tls = _self_signed(folder)
        proxy = f"http://127.0.0.1:{server.server_port}"
        # With a folder of its own to read, wget does not load the system's certificates on every start.
        (folder / "wgetrc").write_text(f"check_certificate = quiet\nca_directory = {folder}\n")
        environment = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield environment | {"http_proxy": proxy, "https_proxy": proxy, "WGETRC": str(folder / "wgetrc")}
        finally:
            server.shutdown()


def _self_signed(folder: Path) -> ssl.SSLContext:
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=example"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context
