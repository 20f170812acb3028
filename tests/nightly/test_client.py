"""Single requests, to servers that speak HTTP badly."""

import asyncio
import os
import socket
import socketserver
import struct
import threading
from contextlib import suppress
from datetime import timedelta
from itertools import takewhile

import pytest

from linkkit.fetch import CrawlOptions
from linkkit.fetch.client import Client
from linkkit.fetch.routes import Router
from tests.nightly.servers import Server, certified, running

OK, END = b"HTTP/1.1 200 OK\r\n", b"Content-Length: 2\r\n\r\nhi"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n"


@pytest.fixture
def raw():
    """A server that logs the head of each request, and hands its connection to `reply`."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            server.heads.append(b"".join(takewhile(bytes.strip, self.rfile)) + b"\r\n")
            server.reply(self.connection)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.heads, server.url = [], f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def get(url, wants_body=True, headers=(), **options):
    async def request():
        client = Client(CrawlOptions(**options), "test", os.getcwd())
        route = await Router({"127.0.0.1", "a.example"}).route(url, True)
        exchange = await client.get(url, route, dict(headers), wants_body)
        await client.close()
        exchange.body.seek(0)
        return exchange

    return asyncio.run(request())


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.0 200 OK\r\n\r\nhi",
        b"HTTP/1.1 200\nContent-Length: 2\n\nhi",
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + END,
        OK + b"X: caf\xe9\r\n folded\r\n" + END,
        OK + b"X: y\r\n" * 300 + END,
        OK + b"Content-Length: 2\r\n" + END,
        OK + CHUNKED + b"Trailer: late\r\n\r\n",
    ],
)
def test_an_answer_that_browsers_take_is_kept_with_its_final_head(raw, answer):
    raw.reply = lambda connection: connection.sendall(answer)
    exchange = get(f"{raw.url}/")
    assert (exchange.status, exchange.body.read(), exchange.truncated) == (200, b"hi", "")
    head = exchange.response_head.lower()
    assert head.count(b"http/") == 1 and b"trailer" not in head and b"\ntransfer-encoding" not in head


@pytest.mark.parametrize(
    "answer", [b"<html>hi", b"HTTP/1.1 404 Not Found\r\nX: y\r\n", OK + b"junk\r\n" + END]
)
def test_what_is_not_http_is_no_answer(raw, answer):
    raw.reply = lambda connection: connection.sendall(answer)
    exchange = get(f"{raw.url}/")
    assert (exchange.status, exchange.cause) == (0, "the answer is not valid HTTP")


@pytest.mark.parametrize("path", ["/%c3%A9%7e/%2e./|^[]?x=%2f|{}", "/a?", "//b"])
def test_the_request_is_sent_as_it_is_listed_and_recorded(raw, path):
    raw.reply = lambda connection: connection.sendall(OK + END)
    exchange = get(raw.url + path, headers={"If-None-Match": '"é"'})
    assert raw.heads == [exchange.request_head] and exchange.request_head.split()[1] == path.encode()


def test_a_reset_ends_the_request_without_waiting_for_the_timeout(raw):
    def reset(connection):
        connection.sendall(OK + b"Content-Length: 9000000\r\n\r\n" + b"x" * 3_000_000)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(connection.detach())

    raw.reply = reset
    assert get(f"{raw.url}/").truncated == "disconnect"


def test_when_a_kept_connection_breaks_no_other_is_made(raw):
    async def twice():
        client, route = (
            Client(CrawlOptions(), "test", os.getcwd()),
            await Router({"127.0.0.1"}).route(url, True),
        )
        return [await client.get(url, route, {}, True) for _ in range(2)]

    url, connections = f"{raw.url}/", []
    raw.verify_request = lambda connection, _: connections.append(connection) or True
    raw.reply = lambda connection: (connection.sendall(OK + END), connection.recv(999))
    first, second = asyncio.run(twice())
    assert (first.status, second.status, second.was_dropped) == (200, 0, True)
    assert get(url).status == 200 and len(connections) == 2


def test_a_check_does_not_wait_for_the_body(raw):
    raw.reply = lambda connection: (connection.sendall(OK + b"Content-Length: 9\r\n\r\n"), connection.recv(1))
    exchange = get(f"{raw.url}/", wants_body=False)
    assert (exchange.status, exchange.error, raw.heads[0][:4]) == (200, "", b"GET ")


def test_a_full_disk_is_not_taken_for_a_large_page(raw, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    raw.reply = lambda connection: connection.sendall(OK + END)
    monkeypatch.setattr("tempfile.SpooledTemporaryFile.write", fail)
    with pytest.raises(OSError, match="No space"):
        get(f"{raw.url}/")


def test_the_next_address_of_a_host_is_tried_if_the_first_refuses(server, monkeypatch):
    found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (f"127.0.0.{n}", 0)) for n in (2, 1)]
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: found)
    assert get(server.url(host="a.example")).status == 404


def test_a_proxys_own_answers_are_not_taken_for_the_hosts(raw, tmp_path, monkeypatch):
    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)

    def tunnel(connection):
        with socket.socket() as onward:
            onward.connect(server.server_address)
            connection.sendall(OK + b"\r\n")
            threading.Thread(target=copy, args=(onward, connection), daemon=True).start()
            copy(connection, onward)

    tls, certificate = certified(tmp_path, "far.example")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("https_proxy", raw.url.replace("//", "//me:secret@"))
    monkeypatch.setenv("no_proxy", "")
    with running(Server(tls=tls)) as server:
        raw.reply = tunnel
        assert get("https://far.example/a", timeout=timedelta(minutes=1)).status == 404
    assert server.paths() == ["/a"] and "Proxy-Authorization" not in server.hits[0].headers
    raw.reply = lambda connection: connection.sendall(b"HTTP/1.1 403 Forbidden\r\n" + END)
    refused = get("https://far.example/a")
    assert refused.status == 0 and "through the proxy" in refused.cause and "secret" not in refused.cause
