"""The roster: the public list of the parties, and of the nodes that each one owns."""

import hashlib
import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import files
from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.errors import InputError
from linkkit.graph import Nodes
from linkkit.ingest.kinds import detect_kind
from linkkit.options import NodeKind
from linkkit.private import MAX_NODES, MAX_PARTIES, MIN_PARTIES
from linkkit.private.keys import read_certificate
from linkkit.readers import NODE, Column, read_table
from linkkit.urls.names import normalise_names, sort_distinct
from linkkit.urls.normalise import Verdict

_OWNER = Column("owner", ("party", "owned by"))
_PARTY_KEYS = ("name", "address", "certificate")
_ADDRESS = re.compile(
    r"(?:\[([0-9a-f:.]+(?:%\w+)?)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)):(\d{1,5})", re.I | re.A
)


@dataclass(frozen=True)
class Party:
    index: int
    name: str
    host: str
    port: int
    certificate: bytes
    """The certificate, in DER encoding."""
    certificate_file: Path

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Roster:
    """Parties are in order of name and nodes in node order, however the files list them."""

    path: Path
    parties: tuple[Party, ...]
    nodes: Nodes
    owners: Ints
    """The index of each node's party."""

    def party(self, name: str) -> Party:
        for party in self.parties:
            if party.name == name:
                return party
        names = ", ".join(party.name for party in self.parties)
        raise InputError(self.path, f"has no party {name!r}; `party` is one of {names}")

    def owned_by(self, party: Party) -> Ints:
        return np.flatnonzero(self.owners == party.index)

    def digests(self) -> dict[str, str]:
        """What two parties compare to know that their rosters mean the same."""
        parties = [[party.name, party.address, party.certificate.hex()] for party in self.parties]
        nodes = [self.nodes.kind, self.nodes.names.to_pylist(), self.owners.tolist()]
        return {
            name: hashlib.sha256(json.dumps(content).encode()).hexdigest()
            for name, content in [("roster of parties", parties), ("roster of nodes and owners", nodes)]
        }


def read_roster(path: Path, kind: NodeKind | None = None) -> Roster:
    """Read a roster and its node table. Without `kind`, the kind of node is told from the names."""
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(path, f"is not TOML in UTF-8: {error}") from error
    tables = document.pop("party", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(path, "each party needs a table headed [[party]], with double brackets")
    _check_keys(path, document, ("nodes",), "the top of the file")
    parties = _parties(path, tables)
    node_file = path.parent / document["nodes"]
    files.protect(node_file, *(party.certificate_file for party in parties))
    return Roster(path, parties, *_read_owners(node_file, [party.name for party in parties], kind))


def _parties(path: Path, tables: list[dict[str, Any]]) -> tuple[Party, ...]:
    if len(tables) < MIN_PARTIES:
        raise InputError(
            path,
            f"needs at least three parties and has {len(tables)}: with fewer, shares hide nothing; "
            "add an independent party, which need own no nodes",
        )
    if len(tables) > MAX_PARTIES:
        raise InputError(path, f"has {len(tables)} parties, and the limit is {MAX_PARTIES}")
    for number, table in enumerate(tables, 1):
        _check_keys(path, table, _PARTY_KEYS, f"[[party]] {number}")
    ordered = sorted(tables, key=lambda table: table["name"])
    parties = tuple(_party(path, index, table) for index, table in enumerate(ordered))
    for key in _PARTY_KEYS:
        holders: dict[object, Party] = {}
        for party in parties:
            if (first := holders.setdefault(getattr(party, key), party)) is not party:
                raise InputError(
                    path, f"{first.name} and {party.name} have the same {key}; each needs its own"
                )
    return parties


def _party(path: Path, index: int, table: dict[str, str]) -> Party:
    name, address = table["name"], _ADDRESS.fullmatch(table["address"].strip())
    if not address or not 0 < int(address[3]) < 1 << 16:
        raise InputError(
            path,
            f"{name}'s address {table['address']!r} is not host:port, as in 192.0.2.7:7001 or [::1]:7001",
        )
    file = path.parent / table["certificate"]
    return Party(
        index, name, (address[1] or address[2]).lower(), int(address[3]), read_certificate(file), file
    )


def _check_keys(path: Path, table: dict[str, Any], keys: tuple[str, ...], place: str) -> None:
    for key in sorted(table.keys() - keys):
        raise InputError(path, f"{place} has the key {key!r}, and takes only {', '.join(keys)}")
    for key in keys:
        value = table.get(key)
        if not (isinstance(value, str) and value.strip() and value.isprintable()):
            raise InputError(path, f'{place} needs a line {key} = "..."')


def _read_owners(path: Path, parties: Sequence[str], kind: NodeKind | None) -> tuple[Nodes, Ints]:
    """The nodes, spelled as in any graph, and the place among `parties` of each one's owner."""
    table = read_table(path, [NODE, _OWNER])
    if not table.num_rows:
        raise InputError(path, "has no nodes; it needs a row of node and owner for each")
    texts, owner_names = (table[name].combine_chunks() for name in (NODE.name, _OWNER.name))

    def refuse_first(wrong: Bools, problem: str) -> None:
        for row in np.flatnonzero(wrong):
            node, owner = texts[row].as_py()[:200], owner_names[row].as_py()[:200]
            raise InputError(path, f"{node!r}, owned by {owner!r}, {problem}", table["line"][row].as_py())

    kind = kind or detect_kind(texts, texts, path)
    spelled, verdicts = normalise_names(texts.cast(pa.large_string()), kind)
    refuse_first(verdicts != Verdict.VALID, f"is no valid {kind}; mend it, or give `nodes='name'`")
    names, ids = sort_distinct(spelled, kind)
    if len(names) > MAX_NODES:
        raise InputError(
            path,
            f"has {len(names):,} nodes, and the limit is {MAX_NODES:,} since the cost grows as their square; "
            "merge nodes into larger ones",
        )
    claims = to_numpy(pc.index_in(owner_names, pa.array(parties)).fill_null(-1))
    refuse_first(claims < 0, f"needs an owner among the parties: {', '.join(parties)}")
    owners: Ints = claims[np.unique(ids, return_index=True)[1]]
    refuse_first(owners[ids] != claims, "has another owner further up; keep one")
    return Nodes(kind, names.cast(pa.large_string())), owners
