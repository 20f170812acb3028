"""The roster's node table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.errors import InputError
from linkkit.graph import Nodes
from linkkit.ingest.kinds import detect_kind
from linkkit.options import NodeKind
from linkkit.private import MAX_NODES
from linkkit.readers import NODE, Column, read_table
from linkkit.urls.names import normalise_names, sort_distinct
from linkkit.urls.normalise import Verdict

_OWNER = Column("owner", ("party", "owned by"))


def read_owners(path: Path, parties: Sequence[str], kind: NodeKind | None) -> tuple[Nodes, Ints]:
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
