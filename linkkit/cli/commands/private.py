from functools import partial
from typing import Any, Literal

import click

from linkkit import api
from linkkit._runtime.quantities import parse_duration
from linkkit.cli.base import Group, command
from linkkit.cli.inputs import graph_options, read_options
from linkkit.cli.options import argument, bundle, option, section
from linkkit.cli.output import Output, output_option, table_output
from linkkit.cli.values import FILE, POSITIVE, FiniteRange, Parsed
from linkkit.private import HITS_ROUNDS, HITS_TOLERANCE, MAX_DAMPING, MAX_NODES, TIMEOUT_SECONDS
from linkkit.rank import DAMPING


def _seconds(text: str) -> float:
    """A duration, in which a bare number is seconds."""
    return parse_duration(f"{text}s" if text[-1:].isdigit() else text).total_seconds()


_taking_part = section("Taking part")
_party_options = bundle(
    dict,
    argument("LINKS", type=FILE),
    _taking_part("--roster PATH", "The public list of parties and nodes, in TOML.", required=True),
    _taking_part("--party NAME", "Which of the roster's parties this is.", required=True),
    _taking_part("--key PATH", "That party's key, from keygen.", required=True),
    _taking_part(
        "--timeout DURATION",
        "How long to wait for a party that is absent or silent. Default: $default.",
        type=Parsed("duration", _seconds),
        default=f"{TIMEOUT_SECONDS:g}s",
    ),
    graph_options,
    read_options,
)
_rounds = partial(option, "--rounds --iterations K", type=POSITIVE)


@click.group(
    "private",
    cls=Group,
    help=f"""Rank a graph whose links several parties hold and may not pool.

    Each of three or more parties runs one process with only its own links, and learns only the scores
    of its own nodes. A public roster names the parties and who owns each node, of at most {MAX_NODES:,}.

    \b
    Example:
      linkkit private demo
    """,
)
def private() -> None:
    pass


@private.add_command
@command
def keygen(
    name: str = argument("NAME"),
    out: str = output_option(
        "--out DIR", "The folder to write to. Default: this one.", type=FILE, default="."
    ),
) -> None:
    """Make a party's key and certificate.

    NAME.key stays with the party, and NAME.crt goes into the roster. Neither is ever overwritten.

    \b
    Example:
      linkkit private keygen alder --out keys
    """
    api.private_keygen(name, out)


@private.add_command
@command
def pagerank(
    damping: float = option(
        "--damping D",
        "The chance of following a link. Default: $default.",
        type=FiniteRange(0, MAX_DAMPING),
        default=DAMPING,
    ),
    rounds: int | None = _rounds("Default: enough for an L1 error under 1e-4 on any graph."),
    party: dict[str, Any] = _party_options,
    out: Output = table_output(),
) -> None:
    """Take part in a joint PageRank, and print this party's scores.

    LINKS holds the links from this party's nodes. All parties must give the same settings.

    \b
    Example:
      linkkit private pagerank alder.tsv --weighted --roster roster.toml --party alder --key alder.key
    """
    out.table(api.private_pagerank(**party, damping=damping, rounds=rounds).ranked(None, out.limit))


@private.add_command
@command
def hits(
    rounds: int = _rounds("Default: $default.", default=HITS_ROUNDS),
    tol: float = option(
        "--tol E",
        "Fail if the last round changes the scores by more, in L1. Default: $default.",
        type=float,
        default=HITS_TOLERANCE,
    ),
    by: Literal["authority", "hub"] = option("--by", "Sort by. Default: $default.", default="authority"),
    party: dict[str, Any] = _party_options,
    out: Output = table_output(),
) -> None:
    """Take part in a joint HITS, and print this party's scores.

    LINKS holds the links from this party's nodes. All parties must give the same settings. If the scores
    have not converged after the rounds, every party exits with status 4.

    \b
    Example:
      linkkit private hits alder.tsv --weighted --roster roster.toml --party alder --key alder.key
    """
    out.table(api.private_hits(**party, rounds=rounds, tol=tol).ranked(by, out.limit))


@private.add_command
@command
def demo(out: Output = table_output()) -> None:
    """Run three parties here, beside the plain scores.

    Three made-up banks each get a key, their own payments and a process, and meet over TLS on loopback.
    The columns are node, party, the PageRank that the party got, and that of the pooled payments.

    \b
    Example:
      linkkit private demo
    """
    out.table(api.private_demo())
