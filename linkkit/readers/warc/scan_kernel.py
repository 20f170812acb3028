"""The walk of `scanning`, as a kernel that reads lexbor's tree through lexbor's own C functions.

To serialise the tree, and read that, would take two thirds as long again as to parse it.
The kernel writes each field of a `Scan` to a row of bytes, in which a NUL ends each entry of a list.
No parsed tree holds a NUL.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
import selectolax.lexbor

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import call_for_bytes, call_for_pointer, kernel, stack_array
from linkkit.readers.warc import vocabulary as known
from linkkit.readers.warc.byte_rows import SPACE, ByteRows, put_byte, put_bytes, put_spaced
from linkkit.readers.warc.vocabulary import PLACE_CLASSES, PLACE_ELEMENTS, PLACE_LETTERS, Scan
from linkkit.urls.places import LANDMARKS

# lexbor's functions, each named `lxb_dom_` and then as here.
_FUNCTIONS = (
    "node_first_child_noi", "node_next_noi", "node_parent_noi", "node_type_noi", "node_text_content",
    "element_qualified_name", "element_first_attribute_noi", "element_next_attribute_noi",
    "element_id_attribute_noi", "element_class_attribute_noi", "attr_qualified_name", "attr_value_noi",
)  # fmt: skip
(
    _FIRST_CHILD, _NEXT, _PARENT, _NODE_TYPE, _TEXT_CONTENT, _TAG_NAME, _FIRST_ATTRIBUTE, _NEXT_ATTRIBUTE,
    _ID_ATTRIBUTE, _CLASS_ATTRIBUTE, _ATTRIBUTE_NAME, _VALUE,
) = range(len(_FUNCTIONS))  # fmt: skip
# Each argument adds to the cost of a call. So one array has the functions, the rows' ends and the contexts.
_ENDS, _CONTEXTS = len(_FUNCTIONS), len(_FUNCTIONS) + len(Scan._fields)
_MAX_ROW_BYTES = 128 << 20
_SECONDS_SAVED_PER_PAGE = 2e-4
_HREFS, _RELS, _ANCHORS, _PLACES, _IDS, _ELEMENTS, _TITLE_TEXT, _HEADING_TEXT, _TEXT, _PROSE = range(10)
_ELEMENT_NODE, _TEXT_NODE = 1, 3  # the DOM's numbers

# Every name that matters has a code. The attributes come first, and 0 is for any other name.
_ATTRIBUTES = ("", *known.STATING_ATTRIBUTES, "id", "class", "role", "alt", "title", "srcdoc")
_TAGS = ("a", "area", "frame", "div", "h1", "noscript", *known.UNSEEN_TAGS, *known.STATING_TAGS)
_NAMES = [
    *dict.fromkeys((*_ATTRIBUTES, *_TAGS, *known.TAGS_WITHOUT_PROSE, *LANDMARKS, *known.LANDMARK_BY_NAME))
]
_ATTRIBUTE_COUNT, _LAST_STATING, _LONGEST_NAME = len(_ATTRIBUTES), len(known.STATING_ATTRIBUTES), 16
_HREF, _REL, _NAME, _SRC, _ID, _CLASS, _ROLE, _ALT, _TITLE, _SRCDOC = map(
    _NAMES.index, ("href", "rel", "name", "src", "id", "class", "role", "alt", "title", "srcdoc")
)
_A, _AREA, _FRAME, _IFRAME, _IMG, _META, _DIV, _H1, _NOSCRIPT, _HEADER, _ARTICLE = map(
    _NAMES.index,
    ("a", "area", "frame", "iframe", "img", "meta", "div", "h1", "noscript", "header", "article"),
)
_IS_UNSEEN, _IS_STATING, _IS_TAG_WITHOUT_PROSE, _IS_LANDMARK, _IS_LANDMARK_WITHOUT_PROSE = (
    np.array([name in names for name in _NAMES])
    for names in (
        known.UNSEEN_TAGS,
        known.STATING_TAGS,
        known.TAGS_WITHOUT_PROSE,
        LANDMARKS,
        known.LANDMARKS_WITHOUT_PROSE,
    )
)
_LANDMARK_BY_NAME = np.array([_NAMES.index(known.LANDMARK_BY_NAME.get(name, "")) for name in _NAMES])
_SPELLINGS = np.array(_NAMES, f"S{_LONGEST_NAME}").view(np.uint8).reshape(len(_NAMES), -1)
_LENGTHS = np.array([len(name) for name in _NAMES])
# For each first byte and length, the codes to try, ending in 0.
_CANDIDATES = np.zeros((256, _LONGEST_NAME, 8), np.uint8)
for _number, _name in enumerate(_NAMES[1:], 1):
    _slots = _CANDIDATES[ord(_name[0]), len(_name)]
    _slots[np.count_nonzero(_slots)] = _number
_IS_LETTER = np.array([chr(byte).isalpha() or chr(byte) in "_-" for byte in range(128)] + [False] * 128)

# A node's context is one integer: its landmark's code, these bits, and the number of the link that it is in.
_LANDMARK_BITS, _NOT_PROSE, _IN_NOSCRIPT, _IN_TITLE, _IN_HEADING, _LINK_SHIFT = 0xFF, 256, 512, 1024, 2048, 12


def seconds_saved(sizes: list[int]) -> float:
    return (
        len(sizes) * _SECONDS_SAVED_PER_PAGE + sum(sizes) * known.SECONDS_SAVED_PER_BYTE if _lexbor() else 0
    )


class Scanner:
    """It keeps its memory from page to page, and enlarges it when a page needs more."""

    def __init__(self, sizes: list[int]) -> None:
        self._allocate(max(sizes) + 1024, 256)

    def _allocate(self, room: int, depth: int) -> None:
        self._numbers = np.pad(_lexbor(), (0, len(Scan._fields) + depth))
        self._data, self._depth = np.empty((len(Scan._fields), room), np.uint8), depth
        self._rows = [row.data for row in self._data]

    def __call__(self, tree: Any) -> Scan:
        is_done = _scan(tree.root.mem_id, self._numbers, self._data)
        ends, room = self._numbers[_ENDS:_CONTEXTS].tolist(), len(self._rows[0])
        if is_done and max(ends) < room:
            return Scan._make([row[:end].tobytes() for row, end in zip(self._rows, ends, strict=True)])
        if max(ends) > _MAX_ROW_BYTES:
            raise ValueError(f"the page's text or links take more than {_MAX_ROW_BYTES >> 20} MB")
        self._allocate(max(room, 2 * max(ends)), self._depth * (1 if is_done else 16))
        return self(tree)


@cache
def _lexbor() -> list[int]:
    """The addresses of the functions. There are none if this build of selectolax hides them."""
    library = ctypes.CDLL(selectolax.lexbor.__file__)
    try:
        return [ctypes.cast(library[f"lxb_dom_{name}"], ctypes.c_void_p).value or 0 for name in _FUNCTIONS]
    except AttributeError:
        return []


@kernel
def _scan(root: int, numbers: Ints, data: Array) -> bool:
    rows = ByteRows(data, numbers[_ENDS:_CONTEXTS])
    rows.ends[:] = 0
    is_done = _walk(numbers, root, numbers[_CONTEXTS:], rows)
    for row in range(_TITLE_TEXT, len(data)):
        rows.ends[row] -= 0 < rows.ends[row] < data.shape[1]  # each text ends with a space
    return is_done


@kernel
def _walk(lexbor: Ints, node: int, contexts: Ints, rows: ByteRows) -> bool:
    """False if the tree is deeper than `contexts` is long."""
    attributes = stack_array(_ATTRIBUTE_COUNT)
    depth = links = headings_seen = anchor_start = alt = title = contexts[0] = 0
    while True:
        context, child = contexts[depth], 0
        is_in_open_link = links > 0 and context >> _LINK_SHIFT == links
        node_type = call_for_pointer(lexbor[_NODE_TYPE], node) & 0xFF
        if node_type == _TEXT_NODE:
            _put_text(rows, call_for_bytes(lexbor[_TEXT_CONTENT], node), context, is_in_open_link)
        elif node_type == _ELEMENT_NODE:
            tag = _code(call_for_bytes(lexbor[_TAG_NAME], node))
            _find_attributes(lexbor, node, attributes)
            context = context & ~_LANDMARK_BITS | _landmark(lexbor, tag, attributes, context & _LANDMARK_BITS)
            for name in (attributes[_ID], attributes[_NAME] if tag == _A else 0):
                if _has_value(lexbor, name):
                    _put_value(lexbor, rows, _IDS, name)
            href = _href(lexbor, tag, attributes)
            if href:
                if links:
                    _end_anchor(lexbor, rows, anchor_start, alt, title)
                _put_value(lexbor, rows, _HREFS, href)
                _put_value(lexbor, rows, _RELS, attributes[_REL])
                _put_place(lexbor, rows, node, depth, context & _LANDMARK_BITS)
                links, anchor_start, alt, title = (
                    links + 1,
                    rows.ends[_ANCHORS],
                    attributes[_ALT],
                    attributes[_TITLE],
                )
                context = context & ((1 << _LINK_SHIFT) - 1) | _NOT_PROSE | links << _LINK_SHIFT
            elif tag == _IMG and is_in_open_link and not _has_value(lexbor, alt):
                alt = attributes[_ALT]
            if _IS_STATING[tag] and not (tag == _META and context & _IN_NOSCRIPT):
                _put_element(lexbor, rows, tag, attributes)
            heading = (_IN_TITLE * (tag == _TITLE) | _IN_HEADING * (tag == _H1)) & ~headings_seen
            headings_seen |= heading
            context |= heading | _NOT_PROSE * _IS_TAG_WITHOUT_PROSE[tag] | _IN_NOSCRIPT * (tag == _NOSCRIPT)
            child = 0 if _IS_UNSEEN[tag] else call_for_pointer(lexbor[_FIRST_CHILD], node)
        if child:
            node, depth = child, depth + 1
            if depth == len(contexts):
                return False
            contexts[depth] = context
            continue
        while depth and not call_for_pointer(lexbor[_NEXT], node):
            node, depth = call_for_pointer(lexbor[_PARENT], node), depth - 1
        if not depth:
            if links:
                _end_anchor(lexbor, rows, anchor_start, alt, title)
            return True
        node = call_for_pointer(lexbor[_NEXT], node)


@kernel
def _code(name: Array) -> int:
    if 0 < len(name) < _LONGEST_NAME:
        for slot in range(8):
            code, at = int(_CANDIDATES[name[0], len(name), slot]), 1
            while code and at < len(name) and name[at] == _SPELLINGS[code, at]:
                at += 1
            if not code or at == len(name):
                return code
    return 0


@kernel
def _has_value(lexbor: Ints, attribute: int) -> bool:
    return len(call_for_bytes(lexbor[_VALUE], attribute)) > 0


@kernel
def _find_attributes(lexbor: Ints, element: int, attributes: Ints) -> None:
    """Note the address of each attribute under its code, and 0 for those that are absent."""
    for code in range(_ATTRIBUTE_COUNT):
        attributes[code] = 0
    attribute = call_for_pointer(lexbor[_FIRST_ATTRIBUTE], element)
    while attribute:
        code = _code(call_for_bytes(lexbor[_ATTRIBUTE_NAME], attribute))
        if code < _ATTRIBUTE_COUNT:
            attributes[code] = attribute
        attribute = call_for_pointer(lexbor[_NEXT_ATTRIBUTE], attribute)


@kernel
def _href(lexbor: Ints, tag: int, attributes: Ints) -> int:
    if tag in (_FRAME, _IFRAME) and not attributes[_SRCDOC] and _has_value(lexbor, attributes[_SRC]):
        return int(attributes[_SRC])
    return int(attributes[_HREF]) if tag in (_A, _AREA) else 0


@kernel
def _landmark(lexbor: Ints, tag: int, attributes: Ints, outer: int) -> int:
    own: int = tag * _IS_LANDMARK[tag]
    for name in (_CLASS, _ID, _ROLE):
        if attributes[name] and (tag == _DIV or name == _ROLE):
            own = _LANDMARK_BY_NAME[_code(call_for_bytes(lexbor[_VALUE], attributes[name]))] or own
    if not own or (own == _HEADER and outer) or (own == _ARTICLE and _IS_LANDMARK_WITHOUT_PROSE[outer]):
        return outer
    return own


@kernel
def _put_value(lexbor: Ints, rows: ByteRows, row: int, attribute: int) -> None:
    put_bytes(rows, row, call_for_bytes(lexbor[_VALUE], attribute))
    put_byte(rows, row, 0)


@kernel
def _put_name(rows: ByteRows, row: int, code: int, mark: int) -> None:
    for at in range(_LENGTHS[code]):
        put_byte(rows, row, _SPELLINGS[code, at])
    put_byte(rows, row, mark)


@kernel
def _put_element(lexbor: Ints, rows: ByteRows, tag: int, attributes: Ints) -> None:
    _put_name(rows, _ELEMENTS, tag, 0)
    for code in range(1, _LAST_STATING + 1):
        if attributes[code]:
            _put_name(rows, _ELEMENTS, code, ord("="))
            _put_value(lexbor, rows, _ELEMENTS, attributes[code])
    put_byte(rows, _ELEMENTS, 0)


@kernel
def _put_place(lexbor: Ints, rows: ByteRows, link: int, depth: int, landmark: int) -> None:
    if landmark:
        _put_name(rows, _PLACES, landmark, ord(":"))
        put_byte(rows, _PLACES, SPACE)
    for steps_up in range(min(depth, PLACE_ELEMENTS - 1), -1, -1):
        element = link
        for _ in range(steps_up):
            element = call_for_pointer(lexbor[_PARENT], element)
        _put_letters(rows, call_for_bytes(lexbor[_TAG_NAME], element), 0)
        own_id = call_for_pointer(lexbor[_ID_ATTRIBUTE], element)
        _put_letters(rows, call_for_bytes(lexbor[_VALUE], own_id), ord("#"))
        own_class = call_for_pointer(lexbor[_CLASS_ATTRIBUTE], element)
        classes, end = call_for_bytes(lexbor[_VALUE], own_class), 0
        for _ in range(PLACE_CLASSES):
            while end < len(classes) and classes[end] <= SPACE:
                end += 1
            start = end
            while end < len(classes) and classes[end] > SPACE:
                end += 1
            _put_letters(rows, classes[start:end], ord("."))
        put_byte(rows, _PLACES, SPACE if steps_up else 0)


@kernel
def _put_letters(rows: ByteRows, name: Array, mark: int) -> None:
    """The mark goes before the first letter. A tag has no mark, and keeps its digits."""
    data, end, count = rows.data[_PLACES], rows.ends[_PLACES], 0
    if end + PLACE_LETTERS + 1 >= len(data):
        rows.ends[_PLACES] += PLACE_LETTERS + 1
        return
    data[end] = mark
    end += mark > 0
    for byte in name:
        if count < PLACE_LETTERS and (_IS_LETTER[byte] or (not mark and ord("0") <= byte <= ord("9"))):
            data[end + count] = byte
            count += 1
    if count:
        rows.ends[_PLACES] = end + count


@kernel
def _put_text(rows: ByteRows, text: Array, context: int, is_in_open_link: bool) -> None:
    if is_in_open_link:
        put_spaced(rows, _ANCHORS, text)
    start = rows.ends[_TEXT]
    put_spaced(rows, _TEXT, text)
    if start < rows.ends[_TEXT] < rows.data.shape[1]:
        if rows.data[_TEXT, rows.ends[_TEXT] - 1] != SPACE:
            put_byte(rows, _TEXT, SPACE)
        words = rows.data[_TEXT, start : rows.ends[_TEXT]]
        if context & _IN_TITLE:
            put_bytes(rows, _TITLE_TEXT, words)
        if context & _IN_HEADING:
            put_bytes(rows, _HEADING_TEXT, words)
        if not context & _NOT_PROSE and not _IS_LANDMARK_WITHOUT_PROSE[context & _LANDMARK_BITS]:
            put_bytes(rows, _PROSE, words)


@kernel
def _end_anchor(lexbor: Ints, rows: ByteRows, start: int, alt: int, title: int) -> None:
    for fallback in (alt, title):
        if rows.ends[_ANCHORS] == start:
            put_spaced(rows, _ANCHORS, call_for_bytes(lexbor[_VALUE], fallback))
    end = rows.ends[_ANCHORS]
    if start < end < rows.data.shape[1] and rows.data[_ANCHORS, end - 1] == SPACE:
        rows.ends[_ANCHORS] -= 1
    put_byte(rows, _ANCHORS, 0)
