"""A link's place on its page, and its label. Links that share them usually lead to pages of one kind.

A place is the landmark that the link is in, if any, and then its four nearest elements, outermost first:
`nav: div#tabs ul.menu li a.edit`.
"""

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, to_numpy

NAVIGATION = ("nav", "aside", "footer", "header")
LANDMARKS = (*NAVIGATION, "main", "article")
# Longer anchors are titles, which seldom repeat.
_LABEL_CHARACTERS = 40


def is_navigation(places: pa.Array) -> Bools:
    """Which places are in a site's navigation. An unknown place, which is empty, is not."""
    encoded = places.dictionary_encode()
    found = pc.match_substring_regex(encoded.dictionary, f"^(?:{'|'.join(NAVIGATION)}):")
    return to_numpy(found.take(encoded.indices).fill_null(False))


def labels_of(anchors: pa.DictionaryArray) -> pa.DictionaryArray:
    """Each anchor in lower case with `#` for every number, or empty if it is too long to be a label."""
    masked = pc.replace_substring_regex(pc.utf8_lower(anchors.dictionary), r"\p{Nd}+", "#")
    labels = pc.if_else(pc.greater(pc.utf8_length(masked), _LABEL_CHARACTERS), "", masked)
    return labels.dictionary_encode().take(anchors.indices)
