"""The table of candidate rules. To add a rule, write its file and put it in `RULES`."""

from copy import copy

import numpy as np

from linkkit._runtime.arrays import Array, Bools
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.caps import Cap
from linkkit.selection.rules.already_tried import AlreadyTried
from linkkit.selection.rules.asset import Asset
from linkkit.selection.rules.back_off import BackOff
from linkkit.selection.rules.domain_cap import DomainCap
from linkkit.selection.rules.domain_quota import DomainQuota
from linkkit.selection.rules.excluded import Excluded
from linkkit.selection.rules.gone import Gone
from linkkit.selection.rules.host_cap import HostCap
from linkkit.selection.rules.impossible_host import ImpossibleHost
from linkkit.selection.rules.nofollow_only import NofollowOnly
from linkkit.selection.rules.not_due import NotDue
from linkkit.selection.rules.not_included import NotIncluded
from linkkit.selection.rules.other_spelling import OtherSpelling
from linkkit.selection.rules.private_address import PrivateAddress
from linkkit.selection.rules.redirect_loop import RedirectLoop
from linkkit.selection.rules.robots import Robots
from linkkit.selection.rules.robots_pending import RobotsPending
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.rules.too_deep import TooDeep
from linkkit.selection.rules.traps import Traps
from linkkit.selection.rules.unreachable import Unreachable

RULES: tuple[type[Rule], ...] = (
    Excluded,
    NotIncluded,
    ImpossibleHost,
    PrivateAddress,
    Gone,
    NofollowOnly,
    RedirectLoop,
    AlreadyTried,
    NotDue,
    Asset,
    Unreachable,
    TooDeep,
    Robots,
    OtherSpelling,
    RobotsPending,
    # The rules that give caps, from the smallest groups to the largest.
    Traps,
    BackOff,
    HostCap,
    DomainQuota,
    DomainCap,
)
"""Where several rules apply to a node, the first gives its reason."""

REASONS = ("selected", *(rule.reason for rule in RULES), "below_cut")
"""A node's reason is kept as an index into this. `below_cut` is a candidate that the walk did not reach."""
SELECTED, BELOW_CUT = 0, len(REASONS) - 1
PARAMETERS = frozenset(name for rule in RULES for name in rule.parameters)


class RuleSet:
    """The rules that are in force under some options, ready to test batches of one graph."""

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        self.options = options.at_present()
        self._rules = {rule.reason: rule(whole, self.options) for rule in RULES if rule.applies(options)}

    def __getitem__(self, reason: str) -> Rule:
        return self._rules[reason]

    def only(self, *reasons: str) -> "RuleSet":
        fewer = copy(self)
        fewer._rules = {reason: rule for reason, rule in self._rules.items() if reason in reasons}
        return fewer

    def without(self, reason: str) -> "RuleSet":
        return self.only(*self._rules.keys() - {reason})

    def guards(self) -> "RuleSet":
        """The rules that also hold for URLs that are not nodes."""
        return self.only(*(rule.reason for rule in RULES if rule.guards_every_request))

    def reasons(self, batch: Graph) -> Array:
        """Each node's reason before the walk, which is BELOW_CUT for the candidates."""
        reasons = np.full(batch.node_count, BELOW_CUT, np.uint8)
        candidates = np.ones(batch.node_count, bool)
        for rule in self._rules.values():
            if (ruled_out := rule.rules_out(batch, candidates)) is not None:
                np.putmask(reasons, ruled_out & candidates, REASONS.index(rule.reason))
                candidates &= ~ruled_out
        return reasons

    def caps(self, batch: Graph, candidates: Bools) -> list[Cap]:
        return [cap for rule in self._rules.values() if (cap := rule.cap(batch, candidates))]
