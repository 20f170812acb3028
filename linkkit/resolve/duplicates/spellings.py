"""The spellings of one URL as one page: a fetch of any of them is a fetch of the clean spelling."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, run_starts, to_numpy
from linkkit._runtime.groups import greatest_in_groups
from linkkit.crawl.answers import Answer, is_success, means
from linkkit.graph import NO_TIME, FetchState, Flag, Merge
from linkkit.graph.fetches import NO_PAGE
from linkkit.graph.nodes import locate
from linkkit.options import GraphOptions
from linkkit.resolve.duplicates.content import Content
from linkkit.resolve.duplicates.parameters import MIN_TEXTS, learn_parameters
from linkkit.resolve.outcomes import SAME_FETCH_MS
from linkkit.resolve.reach import Redirects
from linkkit.resolve.spill import with_rows
from linkkit.resolve.steps import Steps
from linkkit.urls.spelling import Respelled, Spelling

# These flags describe one fetch, so a URL has those of the fetch that stands for all its spellings.
_OF_A_FETCH = np.uint32(
    Flag.FETCHED
    | Flag.GONE
    | Flag.REDIRECT
    | Flag.NOINDEX
    | Flag.NOT_PAGE
    | Flag.UNCONFIRMED
    | Flag.POSSIBLE_NOTICE
    | Flag.PENDING
    | Flag.SOFT_404
    | Flag.CHALLENGED
)
_OF_A_TRY = ("status", "failures", "misses", "retry_at")
_DENIED = Answer.GONE | Answer.BAD_REQUEST | Answer.REFUSED


def respell(
    names: pa.Array, state: FetchState, content: Content | None, options: GraphOptions
) -> tuple[Spelling, Respelled]:
    """The spelling rules, with the parameters that these pages teach, and the names that they change."""
    spelling = Spelling(options.strip_params)
    fixed = spelling.fixed_changes(names)
    if content is not None:
        learn = partial(learn_parameters, private_suffixes=options.private_suffixes)
        rules = pa.concat_tables([spelling.learned, *map(learn, content.evidence(names, state, spelling))])
        order = [(name, "ascending") for name in rules.column_names]
        spelling = replace(spelling, learned=rules.sort_by(order))
    changes = spelling.add_learned(names, fixed)
    if (is_required := _are_required(spelling, changes, names, state)).any():
        spelling = replace(spelling, learned=spelling.learned.filter(~is_required))
        changes = spelling.add_learned(names, fixed)
    return spelling, changes


def _are_required(spelling: Spelling, changes: Respelled, names: pa.Array, state: FetchState) -> Bools:
    """The learned parameters without which a site refuses its URLs, as it does those of signed links."""
    rule_count = len(spelling.learned)
    if not rule_count:
        return np.zeros(0, bool)
    # A URL that has ever been served does not need the parameter, whatever it answered last.
    was_served = (state.last_fetched != NO_TIME) | (state.has(Flag.TRIED) & is_success(state.status))
    is_refused = ~was_served & means(state.status, _DENIED) & ~means(state.status, Answer.OVERLOAD)
    bare_urls = changes.urls.filter(changes.by_learned_rule)
    if not pc.any(pc.is_in(bare_urls, names.filter(is_refused))).as_py():
        return np.zeros(rule_count, bool)
    cleans = locate(bare_urls, names, "url")
    applied = spelling.rules_applied(names.take(changes.places[changes.by_learned_rule]))
    rules, pages = np.unique([to_numpy(applied["rule"]), cleans[to_numpy(applied["url"])]], axis=1)
    refused = np.bincount(rules, is_refused[pages] & (pages >= 0), rule_count)
    served = np.bincount(rules, was_served[pages] & (pages >= 0), rule_count)
    # Any site has some dead links.
    return np.asarray((refused >= MIN_TEXTS) & (refused > 2 * served))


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

        # A learned rule is a guess, and may merge a print copy, which has no links. So a fetch under such a
        # spelling never counts as newer than the page's own.
        own_time = np.where(self._succeeded, self._time, np.iinfo(np.int64).max)[self._is_clean][self._groups]
        is_guess = respelled.reason_for(self._pages) == Merge.PARAMETER
        self._time = np.where(is_guess, np.minimum(self._time, own_time), self._time)

        # A stale session id may bring a 404 or a login page, which says nothing of the other spellings.
        self._decisive = self._succeeded | (self._fetched & self._is_clean)
        times = np.where(self._decisive, self._time, NO_TIME)
        self._newest = greatest_in_groups(self._groups, times, len(self._cleans), NO_TIME)[self._groups]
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
