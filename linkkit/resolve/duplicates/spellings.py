"""The spellings of one URL as one page: a fetch of any of them is a fetch of the clean spelling."""

from dataclasses import dataclass, replace

import numpy as np

from linkkit._runtime.arrays import Bools, Ints, run_starts
from linkkit._runtime.groups import greatest_in_groups
from linkkit.crawl.answers import is_success
from linkkit.graph import NO_TIME, FetchState, Flag, Merge
from linkkit.graph.columns import spilled
from linkkit.graph.fetches import NO_PAGE
from linkkit.options import GraphOptions
from linkkit.resolve.duplicates.parameters import respell
from linkkit.resolve.duplicates.texts import Texts
from linkkit.resolve.facts import Crawl
from linkkit.resolve.history import History
from linkkit.resolve.steps import Redirects, Steps
from linkkit.resolve.timelines import SAME_FETCH_MS
from linkkit.urls.spelling import Spelling

# These flags describe one fetch, so a URL has those of the fetch that stands for all its spellings.
_OUTCOMES = Flag.FETCHED | Flag.GONE | Flag.SOFT_404 | Flag.REDIRECT | Flag.NOINDEX | Flag.NOT_PAGE
_DOUBTS = Flag.UNCONFIRMED | Flag.POSSIBLE_NOTICE | Flag.PENDING | Flag.CHALLENGED
_OF_A_FETCH = np.uint32(_OUTCOMES | _DOUBTS)
_OF_A_TRY = ("status", "failures", "misses", "retry_at")


@dataclass(frozen=True)
class Merges:
    steps: Steps
    """The merges: of spellings, of permanent redirects and, once they are found, of copies."""
    hops: Steps
    """The steps of spellings and of redirects of any kind. A cycle of them is a redirect loop."""
    stand_ins: Steps
    """From each spelling whose fetch stands for its URL to the clean spelling. Others go to NO_PAGE."""
    state: FetchState
    """Each page's fetch state. That of a clean spelling covers all its spellings."""
    is_page: Bools
    spelling: Spelling | None = None
    """None if no duplicates are merged."""
    texts: Texts | None = None


def merge_spellings(crawl: Crawl, history: History, options: GraphOptions) -> tuple[Crawl, History, Merges]:
    """Merge each page into its clean spelling, which becomes a page if it is none, and fold the redirects."""
    texts = Texts.of(crawl.pages, history) if crawl.kind == "url" else None
    spelling, respelled = None, Steps.of(np.zeros(0, np.int32), np.zeros(0, np.int32), Merge.NONE)
    if crawl.kind == "url" and not options.keep_duplicates:
        spelling, (unclean, cleaned, by_learned_rule) = respell(crawl.pages, history.state, texts, options)
        crawl, new_ids, cleans = crawl.with_pages(cleaned)
        if new_ids is not None:
            unclean, history = new_ids[unclean], _renumbered(history, new_ids, len(crawl.pages))
            texts = texts and replace(texts, facts=texts.facts.renumbered(new_ids))
        respelled = Steps.of(unclean, cleans, np.where(by_learned_rule, Merge.PARAMETER, Merge.SPELLING))
    groups = _Groups(respelled, history.state)
    history = groups.supersede(crawl, history)
    merges = groups.merge(history, history.redirects(crawl.fetches), fold=not options.keep_redirects)
    return crawl, history, replace(merges, spelling=spelling, texts=texts)


def _renumbered(history: History, new_ids: Ints, page_count: int) -> History:
    is_page, state = np.zeros(page_count, bool), history.state.scatter(new_ids, page_count)
    is_page[new_ids] = history.is_page
    content, (rows, locations) = history.content.renumbered(new_ids), history.moves
    moves = np.array([rows, new_ids[locations]])
    return replace(history, is_page=is_page, state=state, content=content, moves=moves)


class _Groups:
    """The pages that share a clean spelling, with that spelling. Arrays have an entry for each member."""

    def __init__(self, respelled: Steps, state: FetchState) -> None:
        self._respelled, self._pages = respelled, np.union1d(respelled.sources, respelled.targets)
        self._cleans, self._groups = np.unique(respelled.follow(self._pages), return_inverse=True)
        self._is_clean = self._pages == self._cleans[self._groups]
        own = state.take(self._pages)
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

    def supersede(self, crawl: Crawl, history: History) -> History:
        """Put out of force the links of each fetch that a later one of another spelling replaces."""
        if not len(pages := self._pages[self._superseded]):
            return history
        rows, state, times = crawl.fetches, history.state, self._newest[self._superseded]
        ended = history.current & np.isin(rows.page, pages, kind="table")
        unlinked_at = state.unlinked_at.copy()
        for sources, targets in crawl.links(ended & is_success(rows.status)):
            np.maximum.at(unlinked_at, targets, times[np.searchsorted(pages, rows.page[sources])])
        unlinked_at[state.has(Flag.TRIED)] = NO_TIME
        state = replace(state, unlinked_at=spilled(unlinked_at))
        return replace(history, current=history.current & ~ended, state=state)

    def merge(self, history: History, redirects: Redirects, fold: bool) -> Merges:
        """Merge each group into its clean spelling. With `fold`, fold the permanent redirects too."""
        pages, groups, is_clean = self._pages, self._groups, self._is_clean
        all_redirects, moves = redirects.steps, redirects.steps.take(redirects.permanent & fold)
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
        folded = relayed.take(np.isin(relayed.targets, moves.sources))
        steps = Steps.combine(moves.take(~np.isin(moves.sources, void)), folded, respelled)
        hops = Steps.combine(all_redirects.take(~np.isin(all_redirects.sources, void)), relayed, respelled)

        counted = is_clean | ~(inward | exempt)
        is_page = history.is_page.copy()
        is_page[self._cleans[groups[counted & is_page[pages]]]] = True
        owners = np.where(exempt, pages, NO_PAGE)
        owners[best[stands[best]]] = self._cleans[stands[best]]
        merged = self._merged_state(history.state.take(pages), counted, stands, best)
        state = history.state.with_rows(self._cleans, merged)
        return Merges(steps, hops, Steps.of(pages, owners, Merge.SPELLING), state, is_page)

    def _merged_state(self, own: FetchState, counted: Bools, stands: Bools, best: Ints) -> FetchState:
        merged = own.take(counted).merged(self._groups[counted], len(self._cleans))
        # Once some spelling has been fetched, only its own later tries and the clean spelling's count.
        telling = counted & ~self._any(stands) | self._is_clean
        telling[best[stands[best]]] = True
        last_try = self._last(telling, own.has(Flag.TRIED), own.last_tried, stands, self._is_clean)
        chosen = np.where(stands[best], best, last_try)
        columns = {name: getattr(own, name)[last_try] for name in _OF_A_TRY}
        columns["flags"] = merged.flags & ~_OF_A_FETCH | own.flags[chosen] & _OF_A_FETCH
        columns["unlinked_at"] = np.where(merged.has(Flag.TRIED), NO_TIME, merged.unlinked_at)
        return merged.updated(**columns)

    def _any(self, which: Bools) -> Bools:
        """For each member, whether any member of its group is among these."""
        return np.asarray(np.bincount(self._groups[which], minlength=len(self._cleans))[self._groups] > 0)

    def _last(self, *keys: Ints) -> Ints:
        """The member of each group that is greatest by these keys, of which the first matters most."""
        order = np.lexsort((*reversed(keys), self._groups))[::-1]
        return np.asarray(order[run_starts(self._groups[order])][::-1])
