"""Removing URLs for good from a store, or from a crawl's folder."""

import logging
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.files.guard import store_or_path
from linkkit.errors import UsageError
from linkkit.fetch.folder import CrawlFolder
from linkkit.options import NodeKind, StrPath
from linkkit.selection.scope import Scope
from linkkit.store import forgetting
from linkkit.store.forgetting import Forgotten
from linkkit.store.manifest import read_manifest
from linkkit.store.mentions import Matcher
from linkkit.store.snapshot import Snapshot, require_store
from linkkit.store.tombstones import Covered
from linkkit.store.warc_erasure import erase_records, find_records
from linkkit.urls.normalise import Verdict, normalise_url
from linkkit.urls.spelling import Spelling, normalise_escapes

log = logging.getLogger(__name__)

_PREFIX_RULE = re.compile(r"(?i)(\*|https?\*?)://([^*/]+/[^*#]*)\*")


def forget(
    store: StrPath, rules: str | Sequence[str], *, yes: bool = False, lift: bool = False, wait: bool = False
) -> Forgotten:
    """Remove the URLs that the rules match, wherever the store has them, and keep them out of later ingests.

    A rule is written as a line of an `exclude` list. Given a crawl's folder, this also erases their records
    from its WARC files. Without `yes=True`, it only counts what would go. With `lift=True` it removes
    nothing, and lets later ingests bring in again what these same rules kept out.
    """
    require_store(path := Path(store_or_path(store)))
    lines = [line.strip() for line in ([rules] if isinstance(rules, str) else rules)]
    if not lines or not all(lines):
        raise UsageError("a rule is missing or empty; give a URL, a host, a domain or a pattern")
    if lift:
        forgetting.lift(path, lines, wait)
        return Forgotten()
    kind = read_manifest(path).kind or "url"
    urls = [url for line in lines if kind == "url" and (url := _url_of(line))]
    matcher = Matcher(kind, Scope([lines + urls], kind, role="rule").matches_names)
    covered = {line: _covered_by(line, kind) for line in lines}
    folder, has_warcs = CrawlFolder(path.parent), path != Path(store)
    with folder.paused() if yes and (has_warcs or (folder.path / ".crawl").is_dir()) else nullcontext():
        warcs = [*folder.warcs.rglob("*.warc"), *folder.warcs.rglob("*.warc.gz")] if has_warcs else []
        records = {warc: find_records(warc, matcher.urls) for warc in sorted(warcs)}
        done = forgetting.forget(path, matcher, covered, wait) if yes else forgetting.count(path, matcher)
        for warc, places in records.items():
            if yes and places:
                erase_records(warc, places)
    _warn_of_what_stays(path, matcher, urls)
    if not has_warcs and (folder.path / ".crawl").is_dir():
        log.warning("the crawl's WARC files keep their records; name %s to clean those too", folder.path)
    if yes and (patterns := [line for line, each in covered.items() if each is None]):
        log.warning("only the URLs that %s matched today stay out; put it in --exclude too", patterns[0])
    return replace(done, records=sum(map(len, records.values())))


def _url_of(rule: str) -> str | None:
    """The URL that a rule names, with its escapes normalised. None for any other kind of rule."""
    url, verdict = normalise_url(rule)
    is_url = verdict == Verdict.VALID and "*" not in rule
    return normalise_escapes(pa.array([url], pa.large_string()))[0].as_py() if is_url else None


def _covered_by(rule: str, kind: NodeKind) -> Covered | None:
    """None for a pattern that hashes cannot test."""
    if kind == "url" and (url := _url_of(rule)):
        return Covered([url])
    if kind == "url" and (found := _PREFIX_RULE.fullmatch(rule)):
        schemes = ("http", "https") if "*" in found[1] else (found[1],)
        # With a letter after it, the prefix cannot be shortened as a final "." or "?" would be.
        return Covered(prefixes=[(_url_of(f"{each}://{found[2]}x") or "")[:-1] for each in schemes])
    literals = Scope([[rule]], kind, role="rule").literals()
    return Covered(*literals) if any(literals) else None


def _warn_of_what_stays(store: Path, matcher: Matcher, urls: list[str]) -> None:
    """A URL names one page in one form. Only the user can tell whether those that resemble it must go too."""
    for url, clean in zip(urls, Spelling().apply(pa.array(urls, pa.string())).to_pylist(), strict=True):
        if clean != url and not matcher.names(pa.array([clean]))[0]:
            log.warning("only that spelling goes, and the page stays; to remove it too, forget %s", clean)
    if not (targets := {unquote(url.split("/", 3)[3].lstrip("?")).rstrip("/") for url in urls} - {""}):
        return
    lines = [rf"re:(?i)(?:[/?&;=]|%2F){_however_escaped(each)}(?:$|[/?&;%])" for each in targets]
    resembles = Scope([lines], "url").matches_names
    pages = (segment.read_pages() for segment in Snapshot.open(store).segments())
    similar = pa.chunked_array([some.filter(resembles(some)) for some in pages], pa.string()).unique()
    if len(similar := similar.filter(~matcher.names(similar))):
        log.warning(
            "%s of the URLs that stay spell out the same path, such as %s; a rule with * can remove them",
            f"{len(similar):,}",
            pc.min(similar).as_py(),
        )


def _however_escaped(text: str) -> str:
    return "".join(f"(?:{re.escape(mark)}|{quote(mark, safe='')})" for mark in text)
