"""Removing URLs from a store for good."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from linkkit._runtime.arrays import Bools
from linkkit.api.sources import Source, open_source
from linkkit.errors import UsageError
from linkkit.graph.tables import table_of
from linkkit.options import GraphOptions, StrPath
from linkkit.selection.scope import Scope
from linkkit.store import forgetting
from linkkit.store.forgetting import Forgotten
from linkkit.store.mentions import Matcher, NameTest
from linkkit.store.snapshot import require_store
from linkkit.urls.normalise import Verdict, normalise_urls
from linkkit.urls.spelling import Spelling

__all__ = ["Forgotten", "forget"]


def forget(store: StrPath, rules: str | Sequence[str], *, yes: bool = False, wait: bool = False) -> Forgotten:
    """Remove the URLs that the rules match, as sources, as targets and wherever else the store has them.

    A rule is written as a line of an `exclude` list. Without `yes=True`, this only counts what would go.
    """
    path, lines = Path(store), [rules] if isinstance(rules, str) else list(rules)
    if not lines or not all(line.strip() for line in lines):
        raise UsageError("a rule is missing or empty; give a URL, a host, a domain or a pattern")
    require_store(path)
    source = open_source(path)
    matcher = Matcher(source.kind or "url", _test_of(lines, source))
    return forgetting.forget(path, matcher, wait) if yes else forgetting.count(path, matcher)


def _test_of(rules: list[str], source: Source) -> NameTest:
    """A URL matches in any spelling: with other escapes, or with parameters that change nothing."""
    scope = Scope([rules], source.kind or "url", role="rule")
    if source.kind != "url":
        return scope.matches_names
    urls, verdicts = normalise_urls(pa.array([rule for rule in rules if "*" not in rule], pa.string()))
    urls, spelling = urls.filter(verdicts == Verdict.VALID), Spelling()
    if len(urls):
        spelling = Spelling(learned=table_of(source.pages(GraphOptions()).tables, "parameters"))
        scope = Scope([rules, spelling.apply(urls).to_pylist()], "url", role="rule")

    def test(names: pa.Array) -> Bools:
        found = scope.matches_names(names)
        places, respelled, _ = spelling.changes(names.cast(pa.large_string()))
        found[places] |= scope.matches_names(respelled)
        return found

    return test
