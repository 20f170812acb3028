"""One walk over a parsed page, for its links, their places and its text. `scan_kernel` is its tuned twin."""

import re
from collections.abc import Callable
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from linkkit._runtime.tuning import twin_of
from linkkit.readers.warc import scan_kernel
from linkkit.readers.warc import vocabulary as known
from linkkit.readers.warc.packing import packed
from linkkit.readers.warc.vocabulary import Scan
from linkkit.urls.places import LANDMARKS

Scanner = Callable[[LexborHTMLParser], Scan]

_NOT_A_LETTER = re.compile(r"[^A-Za-z_-]")
_CLASS = re.compile(r"[^\x00-\x20]+")


class _Link(NamedTuple):
    href: str
    rel: str
    place: str
    text: list[str]
    alts: list[str]
    title: str

    def anchor(self) -> str:
        return (
            _spaced("".join(self.text)) or _spaced(next(filter(None, self.alts), "")) or _spaced(self.title)
        )


class _Context(NamedTuple):
    """What a node's ancestors make of it."""

    path: tuple[str, ...] = ()
    landmark: str = ""
    link: _Link | None = None
    headings: tuple[str, ...] = ()
    is_prose: bool = True
    in_noscript: bool = False


@twin_of(scan_kernel.Scanner, scan_kernel.seconds_saved)
def scanner(sizes: list[int]) -> Scanner:
    """A function that does as `scan`, for pages whose HTML has these sizes."""
    return scan


def scan(tree: LexborHTMLParser) -> Scan:
    links: list[_Link] = []
    ids, elements = list[str](), list[str]()
    texts: dict[str, list[str]] = {"text": [], "prose": []}
    pending = [(tree.root, _Context())] if tree.root else []
    while pending:
        node, outer = pending.pop()
        # A link's anchor ends where a link inside it starts.
        open_link = outer.link if links and outer.link is links[-1] else None
        if node.is_text_node:
            is_prose = (
                outer.is_prose and not outer.link and outer.landmark not in known.LANDMARKS_WITHOUT_PROSE
            )
            for name in ("text", *outer.headings, *["prose"] * is_prose):
                texts[name].append(node.text_content or "")
            if open_link:
                open_link.text.append(node.text_content or "")
        if not node.is_element_node:
            continue
        tag, attributes = node.tag or "", {name: value or "" for name, value in node.attributes.items()}
        landmark, link = _landmark(tag, attributes, outer.landmark), outer.link
        path = (*outer.path, _described(tag, attributes))[-known.PLACE_ELEMENTS :]
        ids += filter(None, [attributes.get("id"), attributes.get("name") if tag == "a" else None])
        if (href := _href(tag, attributes)) is not None:
            place = " ".join([f"{landmark}:", *path] if landmark else path)
            rel, alt, title = (attributes.get(name, "") for name in ("rel", "alt", "title"))
            links.append(link := _Link(href, rel, place, [], [alt], title))
        elif tag == "img" and open_link:
            open_link.alts.append(attributes.get("alt", ""))
        # A browser that runs scripts ignores the meta tags that are for those that do not.
        if tag in known.STATING_TAGS and not (tag == "meta" and outer.in_noscript):
            stated = (f"{name}={attributes[name]}" for name in known.STATING_ATTRIBUTES if name in attributes)
            elements += [tag, *stated, ""]
        headings = outer.headings
        if tag in ("title", "h1") and tag not in texts:
            texts[tag], headings = [], (*headings, tag)
        if tag not in known.UNSEEN_TAGS:
            is_prose = outer.is_prose and tag not in known.TAGS_WITHOUT_PROSE
            inner = _Context(path, landmark, link, headings, is_prose, outer.in_noscript or tag == "noscript")
            pending += [(child, inner) for child in node.iter(include_text=True)][::-1]
    return Scan(
        packed(link.href for link in links),
        packed(link.rel for link in links),
        packed(link.anchor() for link in links),
        packed(link.place for link in links),
        packed(ids),
        packed(elements),
        *(_spaced(" ".join(texts.get(name, ()))).encode() for name in ("title", "h1", "text", "prose")),
    )


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _href(tag: str, attributes: dict[str, str]) -> str | None:
    if tag in ("frame", "iframe") and "srcdoc" not in attributes:
        return attributes.get("src") or None
    return attributes.get("href") if tag in ("a", "area") else None


def _landmark(tag: str, attributes: dict[str, str], outer: str) -> str:
    """The nearest counts, but an article's header is no site's header, and a sidebar's article no content."""
    names = (attributes.get(name, "") for name in (("role", "id", "class") if tag == "div" else ("role",)))
    own = next(filter(None, map(known.LANDMARK_BY_NAME.get, names)), tag if tag in LANDMARKS else "")
    if (
        not own
        or (own == "header" and outer)
        or (own == "article" and outer in known.LANDMARKS_WITHOUT_PROSE)
    ):
        return outer
    return own


def _described(tag: str, attributes: dict[str, str]) -> str:
    """As in `li#comment-.reply.odd`."""
    classes = _CLASS.findall(attributes.get("class", ""))[: known.PLACE_CLASSES]
    marked = [("#", attributes.get("id", "")), *((".", name) for name in classes)]
    letters = ((mark, _NOT_A_LETTER.sub("", name)[: known.PLACE_LETTERS]) for mark, name in marked if name)
    own = re.sub(r"[^A-Za-z0-9_-]", "", tag)[: known.PLACE_LETTERS]
    return own + "".join(mark + name for mark, name in letters if name)
