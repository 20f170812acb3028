"""What a scan of a page looks for, and what it finds. The plain walk and the kernel both go by these."""

from typing import NamedTuple

LANDMARK_BY_NAME = {
    **dict.fromkeys(("nav", "navigation", "navbar", "menu"), "nav"),
    **dict.fromkeys(("sidebar", "complementary"), "aside"),
    **dict.fromkeys(("footer", "contentinfo"), "footer"),
    **dict.fromkeys(("header", "banner"), "header"),
    "main": "main",
}
"""By an element's ARIA role, or by the whole id or class of a `div`."""
LANDMARKS_WITHOUT_PROSE = ("nav", "aside", "footer")
TAGS_WITHOUT_PROSE = ("head", "title", "select", "textarea", "button")
UNSEEN_TAGS = ("script", "style", "iframe")
STATING_TAGS = (
    "base", "link", "meta", "img", "script", "source", "video", "audio", "track", "embed", "object",
)  # fmt: skip
STATING_ATTRIBUTES = (
    "href", "rel", "type", "hreflang", "name", "http-equiv", "content", "charset", "src", "srcset", "poster",
    "data",
)  # fmt: skip
PLACE_ELEMENTS, PLACE_CLASSES, PLACE_LETTERS = 4, 3, 30
"""A place has so many elements, an element so many classes, and a name so many letters."""
SECONDS_SAVED_PER_BYTE = 1e-7
"""Of HTML, by scanning it with the kernel."""


class Scan(NamedTuple):
    """All are in UTF-8, which may be invalid. Texts have single spaces.

    The first four have an entry for each link. They are `packed`, as are `ids` and `elements`.
    """

    hrefs: bytes
    rels: bytes
    anchors: bytes
    """The link's text or, failing that, its image's `alt` or its own `title`."""
    places: bytes
    ids: bytes
    elements: bytes
    """For each of `STATING_TAGS`: its name, its `STATING_ATTRIBUTES` as `name=value`, and an empty entry."""
    title: bytes
    heading: bytes
    text: bytes
    prose: bytes
