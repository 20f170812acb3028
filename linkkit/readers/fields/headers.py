"""Which column plays which role, by the names in a header."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.fields.redaction import shown

_THINGS = ("", "url", "uri", "page", "pageurl", "address", "node", "nodeid", "id", "name", "host", "domain")


def _names(stems: str, others: str) -> frozenset[str]:
    pairs = [(stem, thing) for stem in stems.split() for thing in _THINGS]
    return frozenset([*(a + b for a, b in pairs), *(b + a for a, b in pairs), *others.split()])


SOURCES = _names(
    "source src from",
    "linksource origin originurl referrer referer referringurl referringpage referringpageurl parent "
    "parenturl parentname linkingpage citing node1 id1 vertex1 url1 startid",
)
TARGETS = _names(
    "target dst dest destination to tgt",
    "linktarget href link linkurl outlink child childurl linkedpage cited node2 id2 vertex2 url2 endid",
)
# These name the two ends only as a pair, and only where no column has a commoner name.
_PAIRS = (
    ("prev", "curr"), ("prevtitle", "currtitle"), ("previd", "currid"), ("previous", "current"),
    ("previouspage", "currentpage"), ("previouspagepath", "pagepath"),
)  # fmt: skip
LINK_LISTS = frozenset(
    ["links", "outlinks", "outgoinglinks", "outboundlinks", "targets", "hrefs", "urls", "linkurls", "outurls"]
)
PAGES = ("url", "pageurl", "uri", "page", "address")
"""These names stand for whichever end has no column of its own, as in `url, link` and `referrer, url`."""
EXTRAS = {
    "rel": ("rel", "linkrel"),
    "nofollow": ("nofollow", "isnofollow", "flagnofollow"),
    "sponsored": ("sponsored", "issponsored"),
    "ugc": ("ugc", "isugc"),
    "follow": ("follow", "dofollow", "isdofollow"),
    "lost": ("lostlink", "loststatus", "flagdeleted"),
    "weight": ("weight", "weights", "count"),
    "fetched_at": ("fetchedat",),
    "status": ("fetchstatus",),
    "target_status": tuple(
        end + word
        for end in ("target", "targeturl", "destination", "dest", "dst", "to", "link")
        for word in ("status", "statuscode", "httpstatus", "httpstatuscode", "httpcode", "fetchstatus")
    ),
    "anchor": ("anchor", "anchortext", "linktext"),
    "canonical": ("canonical", "canonicalurl", "relcanonical"),
    "digest": ("digest", "contentdigest", "contenthash"),
}
_LISTED_NAMES = 12


class ColumnError(ValueError):
    """A header lacks a column, or has two for one role."""


@contextmanager
def naming_file(file: str, line: int | None = None) -> Iterator[None]:
    """Raise a `ColumnError` as the `InputError` of this file."""
    try:
        yield
    except ColumnError as error:
        raise InputError(file, str(error), line) from None


@lru_cache(1 << 12)
def key(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def link_roles(names: Sequence[str], options: ReadOptions, lists: bool = False) -> dict[str, int]:
    """The position of the source, the target and each other column in use. With `lists`, the target
    may be a list of links."""
    keys = [key(name) for name in names]
    chosen = {"source": options.source_column, "target": options.target_column}
    if not any(chosen.values()) and not names_an_end(keys):
        first = int(len(names) > 2 and not names[0])  # pandas writes its index under an empty name
        by_position = (str(first + 1), str(first + 2)) if options.input_header and len(names) > 1 else None
        if ends := _pair_in(keys) or by_position:
            chosen = dict(zip(chosen, ends, strict=True))
    roles = {role: position_of(choice, names, role) for role, choice in chosen.items() if choice}
    for role, synonyms in (("source", SOURCES), ("target", TARGETS | LINK_LISTS if lists else TARGETS)):
        found = [at for at, name in enumerate(keys) if name in synonyms and at not in roles.values()]
        if len(found) > 1 and role not in roles:
            raise ColumnError(
                f"both {shown(names[found[0]])} and {shown(names[found[1]])} could be the {role}; "
                f"choose one with `{role}_column`"
            )
        if found:
            roles.setdefault(role, found[0])
    for role in [role for role in chosen if role not in roles]:
        if not (page := find_roles({role: PAGES}, names, roles.values())):
            raise ColumnError(f"no {role} column among {listed(names)}; name it with `{role}_column`")
        roles |= page
    if roles["source"] == roles["target"]:
        raise ColumnError(
            "the source and the target are one column; check `source_column` and `target_column`"
        )
    return {role: roles[role] for role in chosen} | find_roles(extras(options), names, roles.values())


def names_an_end(keys: Iterable[str]) -> bool:
    return not (SOURCES | TARGETS).isdisjoint(keys)


def names_both_ends(keys: Sequence[str]) -> bool:
    groups = sum(not names.isdisjoint(keys) for names in (SOURCES, TARGETS, frozenset(PAGES)))
    return groups > 1 or _pair_in(keys) is not None


def _pair_in(keys: Sequence[str]) -> tuple[str, str] | None:
    return next((pair for pair in _PAIRS if set(pair) <= set(keys)), None)


def extras(options: ReadOptions) -> dict[str, tuple[str, ...]]:
    return {role: synonyms for role, synonyms in EXTRAS.items() if options.anchors or role != "anchor"}


def find_roles(
    synonyms: Mapping[str, Iterable[str]], names: Sequence[str], taken: Collection[int] = ()
) -> dict[str, int]:
    """For each role in turn, the free column that has the earliest of its synonyms, if there is one."""
    keys, roles = [key(name) for name in names], dict[str, int]()
    for role, own in synonyms.items():
        found = (keys.index(name) for name in own if name in keys)
        if free := [at for at in found if at not in taken and at not in roles.values()]:
            roles[role] = free[0]
    return roles


def position_of(choice: str, names: Sequence[str], role: str) -> int:
    """The column that an option gives by name, or by position from 1."""
    if choice in names and not choice.isdecimal():
        return names.index(choice)
    if choice.isdecimal() and len(choice) < 9 and 1 <= int(choice) <= len(names):
        return int(choice) - 1
    keys = [key(name) for name in names]
    if key(choice) and key(choice) in keys:
        return keys.index(key(choice))
    raise ColumnError(f"`{role}_column` {choice!r} is not among the {len(names)} columns: {listed(names)}")


def listed(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > _LISTED_NAMES else ""
    return ", ".join(shown(name, 40) for name in names[:_LISTED_NAMES]) + more
