"""Handshakes and channels, with every party in this process."""

import asyncio
import logging
import socket
import sys
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from linkkit.errors import LinkkitError
from linkkit.private.channels import Network
from linkkit.private.handshake import Handshake
from linkkit.private.keys import generate_keys, read_certificate
from linkkit.private.session import new_runtime, take_part
from tests.private.parties import PATIENCE, THREE


def handshake_of(parties, name, roster=None, key=None):
    roster = roster or parties.roster
    return Handshake(roster, roster.party(name), key or parties.folder / f"{name}.key", roster.digests())


def with_certificates(roster, **files):
    """The roster as a liar has it."""
    changed = [
        replace(party, certificate=read_certificate(file), certificate_file=file)
        if (file := files.get(party.name))
        else party
        for party in roster.parties
    ]
    return replace(roster, parties=tuple(changed))


def hold(handshakes, until):
    async def main():
        tasks = [asyncio.create_task(handshake.connect(PATIENCE)) for handshake in handshakes]
        async with asyncio.timeout(PATIENCE):
            while not until():
                assert not any(task.done() and task.exception() for task in tasks)
                await asyncio.sleep(0.01)
        for handshake in handshakes:
            handshake.close()

    asyncio.run(main())


def play(parties, scene, timeout=5):
    """Run `scene` with the networks of ann, bob and cyd."""

    async def main():
        with ExitStack() as stack:
            handshakes = [stack.enter_context(closing(handshake_of(parties, name))) for name in THREE]
            await asyncio.gather(*(handshake.connect(PATIENCE) for handshake in handshakes))
            return await scene(
                *(Network(parties.roster, handshake.connections, timeout) for handshake in handshakes)
            )

    return asyncio.run(main())


def test_a_party_listens_on_its_own_address_alone(parties, monkeypatch):
    bound, bind = [], socket.socket.bind
    monkeypatch.setattr(socket.socket, "bind", lambda self, place: (bind(self, place), bound.append(place)))
    asyncio.run(handshake_of(parties, "cyd").connect(0.01))
    assert bound == [("127.0.0.1", parties.roster.party("cyd").port)]


def test_a_party_cannot_call_under_the_name_of_another(parties, tmp_path, caplog):
    caplog.set_level(logging.INFO, "linkkit")
    swapped = with_certificates(parties.roster, ann=tmp_path / "bob.crt", bob=tmp_path / "ann.crt")
    cyd, bob_as_ann = (
        handshake_of(parties, "cyd"),
        handshake_of(parties, "ann", swapped, tmp_path / "bob.key"),
    )
    hold([cyd, bob_as_ann], until=lambda: "it gave another name than bob" in caplog.text)
    assert not cyd.connections


@pytest.mark.parametrize(
    ("holder", "failure"), [("bob", "another party's certificate"), ("stranger", "not in the roster")]
)
def test_whoever_answers_at_an_address_must_hold_its_key(parties, tmp_path, holder, failure):
    generate_keys("stranger", tmp_path)
    roster = with_certificates(parties.roster, cyd=tmp_path / f"{holder}.crt")
    ann, impostor = (
        handshake_of(parties, "ann"),
        handshake_of(parties, "cyd", roster, tmp_path / f"{holder}.key"),
    )

    def refused():
        with pytest.raises(LinkkitError, match="party cyd did not join") as error:
            ann.confirm(1)
        return failure in str(error.value)

    hold([impostor, ann], until=refused)
    assert not ann.connections


def test_another_owner_for_one_node_is_another_roster(parties):
    ann = handshake_of(parties, "ann")
    parties.edit("nodes.tsv", "ann-1\tann", "ann-1\tbob")
    cyd = handshake_of(parties, "cyd")
    hold([ann, cyd], until=lambda: ann.connections and cyd.connections)
    with pytest.raises(LinkkitError, match="party cyd holds a different roster of nodes and owners"):
        ann.confirm(1)


def test_a_slow_party_is_not_a_lost_one(parties):
    async def scene(*networks):
        work = [asyncio.sleep(seconds, name) for seconds, name in zip([0, 2.5, 0], THREE, strict=True)]
        return await asyncio.gather(*map(Network.run, networks, work))

    assert play(parties, scene, timeout=2) == list(THREE)


@pytest.mark.parametrize("sent", [b"", b"\0" * 9 + b"\x08\0\0\0half"], ids=["nothing", "half a message"])
def test_a_party_that_falls_silent_is_named(parties, sent):
    async def scene(ann, bob, cyd):
        bob.channels[0]._writer.write(sent)
        await asyncio.gather(ann.run(asyncio.sleep(PATIENCE)), cyd.channels[0].listen())

    with pytest.raises(LinkkitError, match=r"^party bob stopped answering \(`timeout` is 2 s\); no"):
        play(parties, scene, timeout=2)


def test_a_party_that_gives_up_on_another_is_not_blamed_itself(parties):
    async def scene(ann, bob, cyd):
        bob.quit([2])
        await ann.run(asyncio.sleep(PATIENCE))

    with pytest.raises(LinkkitError, match="another party gave up waiting for party cyd"):
        play(parties, scene)


def test_nobody_has_a_result_until_all_do(parties):
    async def scene(ann, bob, cyd):
        await asyncio.gather(ann.run(asyncio.sleep(0)), bob.aclose())

    with pytest.raises(LinkkitError, match="party bob closed its connection"):
        play(parties, scene)


@pytest.mark.parametrize("garbage", [b"\xff" * 13, b"\x09" + bytes(12)], ids=["huge", "unknown"])
def test_a_message_outside_the_protocol_names_its_sender(parties, garbage):
    async def scene(ann, bob, cyd):
        bob.channels[0]._writer.write(garbage)
        await ann.run(asyncio.sleep(PATIENCE))

    with pytest.raises(LinkkitError, match="party bob sent something that is no message"):
        play(parties, scene)


def test_shares_that_do_not_fit_are_one_error(parties, monkeypatch, capsys):
    class Alone(Handshake):
        async def connect(self, timeout):
            self._others = []

    class Short:
        def receive(self, label):
            return b"\x80\x04."

    async def compute(mpc):
        mpc.parties[1].protocol = Short()
        await mpc.gather(mpc.input(mpc.SecInt(32).array(np.arange(5)), senders=1))

    monkeypatch.setattr("linkkit.private.session.Handshake", Alone)
    roster = parties.roster
    with pytest.raises(LinkkitError, match="do not fit together"):
        take_part(roster, roster.party("ann"), parties.folder / "ann.key", 5, {}, compute)
    assert capsys.readouterr() == ("", "")


def test_mpyc_neither_reads_nor_changes_the_arguments_or_the_logging(monkeypatch):
    async def main():
        return new_runtime(5, 1)

    monkeypatch.setattr(sys, "argv", ["linkkit", "-V", "--threshold", "0"])
    monkeypatch.setattr(logging.root, "handlers", [])
    mpc = asyncio.run(main())
    assert (mpc.threshold, mpc.pid, mpc.options.mix32_64bit) == (2, 1, True)
    assert sys.argv == ["linkkit", "-V", "--threshold", "0"]
    assert logging.root.handlers == []
