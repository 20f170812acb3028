"""The spellings of one URL as one page: a fetch of any of them is a fetch of the clean spelling."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints, run_starts
from linkkit.graph import NO_TIME, FetchState, Flag, Merge
from linkkit.graph.nodes import locate
from linkkit.options import GraphOptions
from linkkit.resolve.duplicates.content import Content
from linkkit.resolve.duplicates.parameters import learn_parameters
from linkkit.resolve.fetches import NO_PAGE
from linkkit.resolve.outcomes import SAME_FETCH_MS
from linkkit.resolve.reach import Redirects
from linkkit.resolve.spill import with_rows
from linkkit.resolve.steps import Steps
from linkkit.urls.spelling import Respelled, Spelling

# These flags describe one fetch, so a URL has those of the fetch that stands for all its spellings.
_OF_A_FETCH = np.uint16(
    Flag.FETCHED | Flag.GONE | Flag.REDIRECT | Flag.NOINDEX | Flag.NOT_PAGE | Flag.UNCONFIRMED | Flag.PENDING
)
_OF_A_TRY = ("status", "failures", "misses")
_REFUSALS = (400, 401, 403, 404, 410, 422)
# Any site has some dead links. So a parameter counts as required only after this many refusals in all, and
# this many for each URL that was served without it.
_MIN_REFUSALS, _REFUSED_PER_SERVED = 3, 2


def respell(
    names: pa.Array, state: FetchState, content: Content | None, options: GraphOptions
) -> tuple[Spelling, Respelled]:
    """The spelling rules, with the parameters that these pages teach, and the names that they change."""
    spelling = Spelling(options.strip_params, private_suffixes=options.private_suffixes)
    fixed = spelling.fixed_changes(names)
    if content is not None:
        evidence = content.evidence(fixed.applied_to(names), state)
        spelling = replace(spelling, learned=learn_parameters(evidence, options.private_suffixes))
    changes = spelling.add_learned(names, fixed)
    if (is_required := _are_required(spelling, changes, names, state)).any():
        spelling = replace(spelling, learned=spelling.learned.filter(~is_required))
        changes = spelling.add_learned(names, fixed)
    return spelling, changes


def _are_required(spelling: Spelling, changes: Respelled, names: pa.Array, state: FetchState) -> Bools:
    """The learned parameters without which a site refuses its URLs, as it does those of signed links."""
    rule_count = len(spelling.learned)
    if not rule_count or not np.isin(state.status, _REFUSALS).any():
        return np.zeros(rule_count, bool)
    cleans = locate(changes.urls.filter(changes.by_learned_rule), names, "url")
    sources, cleans = changes.places[changes.by_learned_rule][cleans >= 0], cleans[cleans >= 0]
    places, rules = spelling.rules_applied(names.take(sources))
    rules, cleans = np.unique([rules, cleans[places]], axis=1)
    answers = state.take(cleans)
    # A URL that has ever been served does not need the parameter, whatever it answered last.
    was_served = (answers.last_fetched != NO_TIME) | (answers.status // 100 == 2)
    refused = np.bincount(rules[np.isin(answers.status, _REFUSALS) & ~was_served], minlength=rule_count)
    served = np.bincount(rules[was_served], minlength=rule_count)
    return np.asarray((refused >= _MIN_REFUSALS) & (refused > _REFUSED_PER_SERVED * served))


@dataclass(frozen=True)
class MergedSpellings:
    steps: Steps
    """The merges: of spellings, of permanent redirects and, once they are found, of copies."""
    state: FetchState
    """Each page's fetch state. That of a clean spelling covers all its spellings."""
    is_page: Bools
    stand_ins: Steps
    """From each spelling whose fetch stands for its URL to the clean spelling. Others go to NO_PAGE."""
    hops: Steps
    """The steps of spellings and of redirects of any kind. A cycle of them is a redirect loop."""


class SpellingGroups:
    """The pages that share a clean spelling, with that spelling. Arrays have an entry for each member."""

    def __init__(self, respelled: Steps, state: FetchState) -> None:
        self._respelled, self._all_states = respelled, state
        self._pages = np.union1d(respelled.sources, respelled.targets)
        self._cleans, self._groups = np.unique(respelled.follow(self._pages), return_inverse=True)
        self._is_clean = self._pages == self._cleans[self._groups]
        own = self._state = state.take(self._pages)
        self._fetched = own.has(Flag.FETCHED)
        self._succeeded = self._fetched & ~own.has(Flag.GONE | Flag.REDIRECT)
        self._time = np.where(self._succeeded, own.last_fetched, own.last_tried)

        # A stale session id may bring a 404 or a login page, which says nothing of the other spellings.
        self._decisive = self._succeeded | (self._fetched & self._is_clean)
        newest = np.full(len(self._cleans), NO_TIME)
        np.maximum.at(newest, self._groups[self._decisive], self._time[self._decisive])
        self._newest = newest[self._groups]
        self._superseded = self._fetched & (self._time < self._newest - SAME_FETCH_MS)

    def superseded(self) -> tuple[Ints, Ints]:
        """The pages whose fetch a later one of another spelling replaces, and the time of that one."""
        return self._pages[self._superseded], self._newest[self._superseded]

    def merge(self, redirects: Redirects, is_page: Bools, fold: bool) -> MergedSpellings:
        """Merge each group into its clean spelling. With `fold`, fold the permanent redirects too."""
        pages, groups, is_clean = self._pages, self._groups, self._is_clean
        all_redirects, moves = redirects.steps(), redirects.steps(redirects.permanent & fold)
        locations = all_redirects.follow(pages)
        # A redirect to another spelling shows nothing of the page, so it is not a fetch of it.
        inward = (locations != pages) & (self._respelled.follow(locations) == self._cleans[groups])
        stands = self._fetched & ~self._superseded & ~inward
        # But if the clean spelling redirects so and no spelling has given the page, only its location can.
        insists = inward & is_clean & ~self._any(stands & self._succeeded)
        exempt = np.isin(pages, locations[insists])
        stands = (stands | insists) & ~exempt
        void = pages[inward & is_clean & ~insists]

        best = self._last(stands, stands & self._decisive, self._time, self._succeeded, is_clean)
        # The clean spelling redirects to wherever the spelling that stands for it does.
        leads = best[stands[best] & ~is_clean[best] & (locations[best] != pages[best])]
        relayed = Steps.of(self._cleans[groups[leads]], pages[leads], Merge.SPELLING)
        respelled = self._respelled.take(~np.isin(self._respelled.sources, pages[exempt]))
        steps = Steps.combine(
            moves.take(~np.isin(moves.sources, void)),
            relayed.take(np.isin(relayed.targets, moves.sources)),
            respelled,
        )
        hops = Steps.combine(all_redirects.take(~np.isin(all_redirects.sources, void)), relayed, respelled)

        counted = is_clean | ~(inward | exempt)
        is_page = is_page.copy()
        is_page[self._cleans[groups[counted & is_page[pages]]]] = True
        owners = np.where(exempt, pages, NO_PAGE)
        owners[best[stands[best]]] = self._cleans[stands[best]]
        state = self._merged_state(counted, stands, best)
        return MergedSpellings(steps, state, is_page, Steps.of(pages, owners, Merge.SPELLING), hops)

    def _merged_state(self, counted: Bools, stands: Bools, best: Ints) -> FetchState:
        own = self._state
        merged = own.take(counted).merged(self._groups[counted], len(self._cleans))
        # Once some spelling has been fetched, only its own later tries and the clean spelling's count.
        telling = counted & ~self._any(stands) | self._is_clean
        telling[best[stands[best]]] = True
        last_try = self._last(telling, own.has(Flag.TRIED), own.last_tried, stands, self._is_clean)
        chosen = np.where(stands[best], best, last_try)
        columns = {name: getattr(own, name)[last_try] for name in _OF_A_TRY}
        columns["flags"] = merged.flags & ~_OF_A_FETCH | own.flags[chosen] & _OF_A_FETCH
        columns["unlinked_at"] = np.where(merged.has(Flag.TRIED), NO_TIME, merged.unlinked_at)
        return with_rows(self._all_states, self._cleans, FetchState.lean(**merged.arrays | columns))

    def _any(self, which: Bools) -> Bools:
        """For each member, whether any member of its group is among these."""
        return np.asarray(np.bincount(self._groups[which], minlength=len(self._cleans))[self._groups] > 0)

    def _last(self, *keys: Ints) -> Ints:
        """The member of each group that is greatest by these keys, of which the first matters most."""
        order = np.lexsort((*reversed(keys), self._groups))[::-1]
        return np.asarray(order[run_starts(self._groups[order])][::-1])
