"""Whole runs on one machine: each party a process of its own, on a loopback port."""

import json
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from random import sample

import numpy as np

from linkkit.errors import LinkkitError
from linkkit.private.keys import generate_keys

Link = tuple[str, str, float]

_LOOPBACK = "127.0.0.1"
# Systems hand out higher ports than these, so one of those could be taken before its party starts to listen.
_PORTS = range(10_000, 32_768)


def made_up_payments(
    parties: Sequence[str], accounts: int, payments: int
) -> tuple[dict[str, str], list[Link]]:
    """The bank of each account, and payments in which a few accounts get most and some pay nothing."""
    random = np.random.default_rng(0)
    banks = [parties[number % len(parties)] for number in range(accounts)]
    names = [f"{bank}-{number // len(parties) + 1}" for number, bank in enumerate(banks)]
    payers = random.integers(accounts - accounts // 6, size=payments)
    payees = random.permutation(accounts)[(accounts * random.random(payments) ** 2).astype(int)]
    amounts = random.lognormal(4, 1, payments).round(2).tolist()
    links = [(names[i], names[j], amount) for i, j, amount in zip(payers, payees, amounts, strict=True)]
    return dict(zip(names, banks, strict=True)), links


def set_up(folder: Path, parties: Sequence[str], owners: Mapping[str, str], links: Sequence[Link]) -> None:
    """Write keys, `roster.toml`, `nodes.tsv`, each party's `NAME.tsv`, and all links as `pooled.tsv`."""
    roster = ['nodes = "nodes.tsv"']
    for party, port in zip(parties, filter(_is_free, sample(_PORTS, len(_PORTS))), strict=False):
        _, certificate = generate_keys(party, folder)
        entries = {"name": party, "address": f"{_LOOPBACK}:{port}", "certificate": certificate.name}
        roster += ["", "[[party]]", *(f"{key} = {json.dumps(value)}" for key, value in entries.items())]
        _write_links(folder / f"{party}.tsv", [link for link in links if owners[link[0]] == party])
    (folder / "roster.toml").write_text("\n".join([*roster, ""]), "utf-8")
    _write_rows(folder / "nodes.tsv", [("node", "owner"), *owners.items()])
    _write_links(folder / "pooled.tsv", [*links, *((node, "", "") for node in owners)])


def party_arguments(folder: Path, score: str, party: str) -> list[str]:
    """What follows `linkkit` to run one party of a folder that `set_up` wrote."""
    links, roster, key = (str(folder / name) for name in (f"{party}.tsv", "roster.toml", f"{party}.key"))
    return ["private", score, links, "--roster", roster, "--party", party, "--key", key, "--weighted"]


def run_parties(folder: Path, score: str, parties: Sequence[str]) -> None:
    """Run them all at once. Each writes its scores to `NAME.parquet`."""
    with ExitStack() as stack:
        processes = {}
        for party in parties:
            arguments = [*party_arguments(folder, score, party), "-o", str(folder / f"{party}.parquet")]
            # -P keeps the user's own folder off the import path.
            command = [sys.executable, "-P", "-m", "linkkit", *arguments]
            processes[party] = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            )
            stack.callback(processes[party].kill)
        for party, process in processes.items():
            _, complaint = process.communicate()
            if process.returncode:
                raise LinkkitError(
                    f"party {party} failed: {complaint.strip().removeprefix('linkkit: error: ')}"
                )


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((_LOOPBACK, port)):
        return True
    return False


def _write_links(path: Path, links: Iterable[Sequence[object]]) -> None:
    _write_rows(path, [("source", "target", "weight"), *links])


def _write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), "utf-8")
