"""Scores in a graph whose links several parties hold and may not pool. Needs the `private` extra."""

import logging
import math
import tempfile
from dataclasses import asdict, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from linkkit._runtime import files
from linkkit.api.graphs import load
from linkkit.errors import NoRowsError, NotConvergedError, UsageError
from linkkit.graph import Nodes
from linkkit.options import STDIN, GraphOptions, ReadOptions, StrPath
from linkkit.private import HITS_ROUNDS, HITS_TOLERANCE, TIMEOUT_SECONDS
from linkkit.rank import DAMPING, SCORES
from linkkit.rank.scoring import Scores

_log = logging.getLogger(__name__)

_GRAPH_DEFAULTS, _READ_DEFAULTS = GraphOptions(), ReadOptions()
_DEMO_BANKS = ("alder", "birch", "cedar")


def private_keygen(name: str, folder: StrPath = ".") -> tuple[Path, Path]:
    """Write a party's `NAME.key` and `NAME.crt`, and return their paths. It overwrites neither."""
    from linkkit.private.keys import generate_keys

    files.check_outputs([folder])
    return generate_keys(name, Path(folder))


def private_pagerank(
    links: StrPath,
    roster: StrPath,
    party: str,
    key: StrPath,
    *,
    damping: float = DAMPING,
    rounds: int | None = None,
    timeout: float = TIMEOUT_SECONDS,
    options: GraphOptions = _GRAPH_DEFAULTS,
    reading: ReadOptions = _READ_DEFAULTS,
) -> Scores:
    """The PageRank of this party's nodes in the whole graph, while the other parties make the same call.

    By default there are enough rounds for an L1 error under 1e-4 on any graph.
    """
    from linkkit.private.pagerank import rounds_for

    enough = rounds_for(damping)
    rounds = enough if rounds is None else rounds
    settings = {"damping": damping, "rounds": rounds}
    scores = _take_part("pagerank", settings, links, roster, party, key, timeout, options, reading)
    if rounds < enough:
        _log.warning(
            "the scores may not have converged: `rounds` is %d, and %d are sure to do", rounds, enough
        )
    return scores


def private_hits(
    links: StrPath,
    roster: StrPath,
    party: str,
    key: StrPath,
    *,
    rounds: int = HITS_ROUNDS,
    tol: float = HITS_TOLERANCE,
    timeout: float = TIMEOUT_SECONDS,
    options: GraphOptions = _GRAPH_DEFAULTS,
    reading: ReadOptions = _READ_DEFAULTS,
) -> Scores:
    """The authority and hub scores of this party's nodes, while the other parties make the same call.

    Every party gets NotConvergedError unless the last round changed the authorities by under `tol` in L1.
    """
    from linkkit.private.hits import TOLERANCES

    if not TOLERANCES[0] <= tol <= TOLERANCES[1]:
        raise UsageError(
            f"`tol` must be from {TOLERANCES[0]:g} to {TOLERANCES[1]:g} in a private run, not {tol}"
        )
    return _take_part(
        "hits", {"rounds": rounds, "tol": tol}, links, roster, party, key, timeout, options, reading
    )


def private_demo() -> pa.Table:
    """PageRank over three made-up banks' payments: what each bank's process got, and the pooled answer."""
    import pyarrow.parquet as pq

    from linkkit.private import demo
    from linkkit.rank.pagerank import pagerank

    owners, payments = demo.made_up_payments(_DEMO_BANKS, accounts=18, payments=60)
    with tempfile.TemporaryDirectory(prefix="linkkit-demo-") as name:
        folder = Path(name)
        demo.set_up(folder, _DEMO_BANKS, owners, payments)
        demo.run_parties(folder, "pagerank", _DEMO_BANKS)
        private = pa.concat_tables(pq.read_table(folder / f"{bank}.parquet") for bank in _DEMO_BANKS)
        pooled = load(folder / "pooled.tsv", GraphOptions(weighted=True))
        nodes = private["node"].to_pylist()
        plain = pagerank(pooled)[pooled.nodes.find(nodes)]
    parties = [owners[node] for node in nodes]
    table = pa.table({"node": nodes, "party": parties, "private": private["score"], "plain": plain})
    return table.sort_by([("private", "descending"), ("node", "ascending")])


def _take_part(
    score: str,
    settings: dict[str, Any],
    links: StrPath,
    roster_file: StrPath,
    party: str,
    key: StrPath,
    timeout: float,
    options: GraphOptions,
    reading: ReadOptions,
) -> Scores:
    """Read and check all that this party brings, and only then call the others."""
    from linkkit.private.matrix import own_links, require_room
    from linkkit.private.roster import read_roster
    from linkkit.private.session import take_part

    if (rounds := settings["rounds"]) < 1:
        raise UsageError(f"`rounds` must be at least 1, not {rounds}")
    if not 0 < timeout < math.inf:
        raise UsageError(f"`timeout` must be above 0, not {timeout:g}")
    for name in ("undirected", "reverse"):
        if getattr(options, name):
            raise UsageError(
                f"`{name}` would add links from others' nodes; let each party list its direction"
            )
    for name in ("sites", "strip_params"):
        if getattr(options, name):
            raise UsageError(f"`{name}` would change the nodes, which the roster settles; edit the roster")
    merged = options.level != "page"
    roster = read_roster(Path(roster_file), "host" if merged else reading.nodes)
    me = roster.party(party)
    # A party's few rows may not show the kind of node.
    reading = reading if merged else replace(reading, nodes=roster.nodes.kind)
    # No nodes are merged, since the other parties may link to any of them.
    options = replace(options, keep_redirects=True, keep_duplicates=True)
    try:
        graph = load(links, options, reading)
    except NoRowsError as error:
        # An empty file is deliberate. An empty pipe usually means that a command failed, and would falsify
        # everyone's scores.
        if links == STDIN:
            raise
        if len(roster.owned_by(me)):
            _log.warning("%s, so party %s takes part with no links", error, party)
        graph = None
    own = own_links(graph, roster, me, "standard input" if links == STDIN else links)
    module = import_module(f"linkkit.private.{score}")
    require_room(roster, module.BITS)

    chosen = {name: value for name, value in asdict(options).items() if value != ()} | settings
    shared = {"the command": score} | {f"`{name}`": value for name, value in chosen.items()}
    compute = partial(getattr(module, score), roster=roster, links=own, **settings)
    found = take_part(roster, me, Path(key), timeout, shared, compute)
    if found is None:
        raise NotConvergedError(
            f"HITS has not converged in {rounds} rounds, so no scores were opened; "
            f"run all parties again with more, such as `rounds={max(3 * rounds, HITS_ROUNDS)}`"
        )
    nodes = Nodes(roster.nodes.kind, roster.nodes.names.take(roster.owned_by(me)))
    return Scores(nodes, dict(zip(SCORES[score].columns, np.atleast_2d(found), strict=True)))
