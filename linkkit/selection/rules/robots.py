"""URLs that a stored robots.txt forbids, or whose robots.txt is unreachable (RFC 9309)."""

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, run_starts, to_numpy
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.robots_files import RobotsFiles
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.schedule import on_date
from linkkit.urls.robots import deciding_rule, forbidden


class Robots(Rule):
    reason = "robots"
    parameters = ("user_agent",)
    guards_every_request = True

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self.files = RobotsFiles(whole, options)

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        files = self.files
        if not len(files.table) or batch.nodes.kind != "url":
            return None
        rows = files.rows_of(batch.nodes)
        # Many origins share one text, such as a CMS's default, so their URLs are tested together.
        bodies = files.table["body"].combine_chunks().dictionary_encode()
        ids = np.flatnonzero(candidates & np.append(files.has_rules, False)[rows])
        body_ids = to_numpy(bodies.indices)[rows[ids]]
        order = np.argsort(body_ids, kind="stable")

        def forbidden_among(ids: Ints) -> Ints:
            body = files.table["body"][rows[ids[0]]].as_py()
            return np.asarray(ids[forbidden(body, batch.nodes.names.take(ids), self.options.user_agent)])

        ruled_out: Bools = np.append(files.is_unreachable, False)[rows]
        groups = np.split(ids[order], np.flatnonzero(run_starts(body_ids[order])))[1:]
        for found in resources.imap(forbidden_among, groups):
            ruled_out[found] = True
        return ruled_out

    def explain(self, graph: Graph, node: int) -> str:
        row = int(self.files.rows_of(graph.nodes)[node])
        (file,) = self.files.table.slice(row, 1).to_pylist()
        if self.files.is_unreachable[row]:
            answer = f"answered {file['status']}" if file["status"] > 0 else "got no answer"
            return (
                f"{file['url']} {answer}{on_date(file['last_tried'])}, so the site waits until it can be read"
            )
        rule = deciding_rule(file["body"], graph.nodes.names[node].as_py(), self.options.user_agent)
        return f"the robots.txt of {file['origin']}, fetched{on_date(file['fetched_at'])}, says '{rule}'"
