"""The segments' page tables merged into one."""

from collections.abc import Sequence

import pyarrow as pa

from linkkit._runtime.arrays import Ints
from linkkit.options import NodeKind
from linkkit.resolve.facts import Segment
from linkkit.urls.merge import SortedRun, merge_runs


def merge_pages(segments: Sequence[Segment], kind: NodeKind) -> tuple[pa.LargeStringArray, list[Ints]]:
    """All distinct pages in node order and, for each segment, its pages' ids among them."""
    return merge_runs([_run_of(segment) for segment in segments], kind)


def _run_of(segment: Segment) -> SortedRun:
    return SortedRun(segment.page_count, (names for read in segment.pages for names in read()["name"].chunks))
