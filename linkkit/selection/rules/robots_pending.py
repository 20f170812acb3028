"""Under `require_robots`, URLs whose robots.txt has not been read, or has lapsed."""

import numpy as np

from linkkit._runtime.arrays import Bools
from linkkit.errors import UsageError
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.robots_files import RobotsFiles
from linkkit.selection.rules.rule import Rule, WholeGraph


class RobotsPending(Rule):
    reason = "robots_pending"
    parameters = ("require_robots",)
    guards_every_request = True

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.require_robots

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        if whole.kind != "url":
            raise UsageError("`require_robots` needs a graph whose nodes are URLs")
        self._files = RobotsFiles(whole, options)

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return np.asarray(~np.append(self._files.is_read, False)[self._files.rows_of(batch.nodes)])

    def explain(self, graph: Graph, node: int) -> str:
        return "`require_robots` is set, and its site's robots.txt has yet to be fetched; see `robots_list`"
