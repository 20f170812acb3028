"""Simulated crawls: policies crawl a graph that stands for the web. Only the options are imported here."""

from dataclasses import dataclass

from linkkit.errors import UsageError
from linkkit.options import SideFile

ROUNDS = 4


@dataclass(frozen=True)
class Plan:
    """What to try: every policy with every budget and every domain cap."""

    seeds: SideFile
    budgets: tuple[int, ...]
    rounds: int = ROUNDS
    """How many rounds follow round 0."""
    policies: tuple[str, ...] = ()
    """By default, these are the policies of Fetterly, Craswell and Vinay's study that suit the graph."""
    domain_caps: tuple[int | None, ...] = ()
    """The caps to try, where None stands for no cap."""
    keep_unfetched: bool = False
    """Let policies pick pages that the graph never fetched, although their links are unknown."""

    def check(self) -> None:
        if not self.budgets or min(self.budgets) < 1:
            raise UsageError("a simulation needs `budgets` of at least 1")
        if self.rounds < 0:
            raise UsageError("`rounds` cannot be negative")
