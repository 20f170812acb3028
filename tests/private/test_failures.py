"""Parties that are absent, die, freeze or disagree, and strangers at the door."""

import pickle
import signal
import socket
import ssl
from contextlib import ExitStack, suppress

import pytest

from linkkit.private.keys import generate_keys, tls_context
from tests.private.parties import PATIENCE, finished, l1_errors, wait_for_message

ENDLESS = ("--rounds", 10**7)


def test_an_absent_party_is_named_and_the_old_output_stays(linkkit, parties, tmp_path):
    (tmp_path / "scores.tsv").write_text("yesterday")
    result = linkkit(*parties.arguments("pagerank", "bob", "--timeout", 0.3, "-o", "scores.tsv"), status=1)
    assert "party ann did not join within 0.3 s; party cyd did not join" in result.err
    assert result.err.count("\n") == 1
    assert (tmp_path / "scores.tsv").read_text() == "yesterday"


@pytest.mark.parametrize(
    ("blow", "timeout", "account"),
    [(signal.SIGKILL, "10m", "party bob closed its connection"), (signal.SIGSTOP, "10s", "party bob")],
    ids=["dies", "freezes"],
)
def test_a_party_lost_in_mid_run_is_named_by_the_rest(parties, blow, timeout, account):
    with ExitStack() as stack:
        bob = stack.enter_context(parties.started("pagerank", "bob", *ENDLESS, "-v"))
        rest = [
            stack.enter_context(parties.started("pagerank", name, *ENDLESS, "-v", "--timeout", timeout))
            for name in ("ann", "cyd")
        ]
        for process in (bob, *rest):
            wait_for_message(process, "all parties hold the same")
        bob.send_signal(blow)
        for process in rest:
            result = finished(process, status=1)
            assert result.out == ""
            assert account in result.err
            assert "ann" not in result.err and "cyd" not in result.err
            assert result.err.count("\n") == 1


@pytest.mark.parametrize(
    ("others", "moment"), [(["bob"], "party bob has joined"), (["ann", "bob"], "all parties hold the same")]
)
def test_a_party_that_is_told_to_stop_does_so_silently(parties, others, moment):
    with ExitStack() as stack:
        cyd, *_ = (
            stack.enter_context(parties.started("pagerank", name, *ENDLESS, "-v"))
            for name in ("cyd", *others)
        )
        wait_for_message(cyd, moment)
        cyd.terminate()
        assert finished(cyd, status=128 + signal.SIGTERM).err == ""


def test_other_settings_end_the_run_for_all(parties):
    with (
        parties.started("pagerank", "ann") as ann,
        parties.started("pagerank", "bob") as bob,
        parties.started("pagerank", "cyd", "--damping", 0.5) as cyd,
    ):
        assert "party cyd has --damping 0.5 where this one has 0.85" in finished(ann, status=1).err
        assert "party cyd has --damping 0.5 where this one has 0.85" in finished(bob, status=1).err
        assert "party ann has --damping 0.85 where this one has 0.5" in finished(cyd, status=1).err


def test_strangers_are_turned_away_and_the_run_goes_on(linkkit, parties, tmp_path):
    party = parties.roster.party("cyd")
    key, certificate = generate_keys("ann", tmp_path / "forged")
    forged = tls_context(certificate, key, [party.certificate], server=False)
    with ExitStack() as stack:

        def call():
            return stack.enter_context(socket.create_connection((party.host, party.port), PATIENCE))

        cyd = stack.enter_context(parties.started("pagerank", "cyd", "-v"))
        wait_for_message(cyd, "listening on")
        with forged.wrap_socket(call()) as stranger, suppress(ssl.SSLError, ConnectionError):
            stranger.sendall(b'{"party": "ann", "terms": {}}\n')
            assert stranger.recv(1) == b""
        wait_for_message(cyd, "its certificate is not in the roster")
        call().sendall(b"\x00\x00" + pickle.dumps("no TLS at all"))
        silent = [call() for _ in range(200)]
        assert silent[0].recv(1) == b""
        processes = {name: stack.enter_context(parties.started("pagerank", name)) for name in ("ann", "bob")}
        results = {name: finished(process) for name, process in (processes | {"cyd": cyd}).items()}
    assert max(l1_errors(results, linkkit("pagerank", "pooled.tsv", "--weighted"))) < 1e-4
