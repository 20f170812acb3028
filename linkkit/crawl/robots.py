"""Each origin's robots.txt: what it forbids, and when it must be read again (RFC 9309)."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Floats, Ints, places_in, run_starts, spans, to_numpy
from linkkit._runtime.groups import stable_order
from linkkit.crawl.origins import robots_urls
from linkkit.crawl.urls import UrlKind, UrlTable, state_of
from linkkit.crawl.waits import MONTH, Waits, on_date
from linkkit.graph.tables import RobotsOutcome
from linkkit.urls.robots import crawl_delay, deciding_rule, forbidden

_URLS_AT_ONCE = 1 << 15
_OUTDATED_AFTER = MONTH
"""A file this much older than the crawl's newest try is listed again, if it keeps any URL out.

So a site is not blocked for good when the crawler reads robots.txt by itself and does not record it.
"""


class RobotsFiles:
    """`graph.robots`, with a mask over its rows for each state that a file can be in."""

    def __init__(self, table: pa.Table, waits: Waits, user_agent: str) -> None:
        self.table, self._user_agent = table.combine_chunks(), user_agent
        outcome, fetched_at = to_numpy(table["outcome"]), to_numpy(table["fetched_at"])
        has_failed, self._is_missing = outcome == RobotsOutcome.UNREACHABLE, outcome == RobotsOutcome.MISSING
        self.is_unreachable = has_failed
        self.is_read = ~has_failed & ~self._is_missing & (fetched_at >= waits.newest_try - _OUTDATED_AFTER)
        # The last known rules hold until new ones are read, however old they are.
        self._has_rules = to_numpy(pc.not_equal(table["body"], ""))
        state = state_of(table)
        # A 403 is a failure for a page, but for a robots.txt it is an answer.
        state = replace(state, last_fetched=fetched_at, failures=np.maximum(state.failures, 1) * has_failed)
        self._is_due = waits.due_by_state(state, np.full(len(table), UrlKind.ROBOTS)) <= waits.now

    def of_origins(self, origins: pa.Array) -> Ints:
        """Each origin's row, or -1 if its robots.txt was never tried."""
        return places_in(origins, self.table["origin"])

    def of_rows(self, urls: UrlTable) -> Ints:
        return np.asarray(self.of_origins(urls.origins.names)[urls.origins.ids])

    def forbidden(self, urls: UrlTable, among: Bools) -> Bools:
        """Which of some rows are forbidden, or must wait because their robots.txt is unreachable."""
        files = self.of_rows(urls)
        # Many origins share one text, such as a CMS's default, so their URLs are tested together.
        bodies = self.table["body"].combine_chunks().dictionary_encode()
        rows = np.flatnonzero(among & np.append(self._has_rules, False)[files])
        body_ids = to_numpy(bodies.indices)[files[rows]]
        order = stable_order(body_ids)
        rows, body_ids = rows[order], body_ids[order]

        def forbidden_among(block: slice) -> Ints:
            names, starts = urls.take(rows[block]), np.flatnonzero(run_starts(body_ids[block]))
            texts = bodies.dictionary.take(body_ids[block][starts]).to_pylist()
            verdicts = [
                forbidden(text, names[start:stop], self._user_agent)
                for text, (start, stop) in zip(texts, pairwise([*starts.tolist(), len(names)]), strict=True)
            ]
            return np.asarray(rows[block][np.concatenate(verdicts)])

        found: Bools = among & np.append(self.is_unreachable, False)[files]
        for some in resources.imap(forbidden_among, spans(len(rows), _URLS_AT_ONCE)):
            found[some] = True
        return found

    def delays(self) -> Floats:
        """Each file's Crawl-delay in seconds, or 0."""
        bodies = self.table["body"].combine_chunks().dictionary_encode()
        stating = np.flatnonzero(to_numpy(pc.match_substring(bodies.dictionary, "delay", ignore_case=True)))
        delays = np.zeros(len(bodies.dictionary))
        delays[stating] = [
            crawl_delay(body, self._user_agent) for body in bodies.dictionary.take(stating).to_pylist()
        ]
        return np.asarray(delays[to_numpy(bodies.indices)])

    def to_fetch(self, origins: pa.Array) -> pa.Array:
        """The URLs to request so that these origins' files are fresh, with the ends of their redirects."""
        files = self.of_origins(origins)
        is_due = np.append(self._is_due, True)[files]
        starts = robots_urls(origins.filter(is_due & ~np.append(self._is_missing, False)[files]))
        ends = self.table["url"].take(files[is_due & (files >= 0)])
        return pa.chunked_array([starts, *ends.chunks], pa.large_string()).unique()

    def explain(self, urls: UrlTable, row: int) -> str:
        origin = urls.origins.ids[row]
        (place,) = self.of_origins(urls.origins.names[origin : origin + 1])
        (file,) = self.table.slice(place, 1).to_pylist()
        if self.is_unreachable[place]:
            answer = f"answered {file['status']}" if file["status"] > 0 else "got no answer"
            return (
                f"{file['url']} {answer}{on_date(file['last_tried'])}, so the site waits until it can be read"
            )
        rule = deciding_rule(file["body"], urls.take(np.array([row]))[0].as_py(), self._user_agent)
        return f"the robots.txt of {file['origin']}, fetched{on_date(file['fetched_at'])}, says '{rule}'"
