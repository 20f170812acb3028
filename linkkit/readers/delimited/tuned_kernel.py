"""The tuned tokenizer's kernel: split lines into cells, and give each distinct cell an id, in one pass.

It accepts only the lines on which any reader must agree: a row on one line, with quotes only around whole
cells. It marks every other record as set aside, for the general tokenizer.

It is fast because it looks at sixteen bytes at a time, copies only the cells that it has not met, and does
not hash a cell that repeats the one above it.
"""

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import WIDTH, count_ordinary, kernel, load_word, prefetch
from linkkit.readers.delimited.intern_kernel import StringArrays, are_equal, intern, tag_of
from linkkit.readers.delimited.quotes import MAX_QUOTED_BYTES
from linkkit.urls.normalise import MAX_URL_BYTES

MISSING, SET_ASIDE = -1, -2
"""The id of a cell that a short row lacks, and of each cell in a record that is set aside."""
UNUSED = -1
"""The output of a column that is not wanted. The source's is 0, and the target's 1."""

_FEED, _RETURN, _TAB, _SPACE, _QUOTE, _HASH, _AT = b'\n\r\t "#@'
_MARK_START, _BYTE_ORDER_MARK = 0xEF, np.uint64(0xBFBBEF)
_HTTP, _HTTPS = (np.uint64(int.from_bytes(scheme, "little")) for scheme in (b"http://", b"https://"))
# What is known of a column's latest cell: where its text and its whole field are, and its tag.
_START, _LENGTH, _TAG, _FIELD, _FIELD_LENGTH = range(5)
# A tag is the top half of the cell's hash. Where there is no need to hash it, it is a negative code.
_AS_ABOVE = -3


@kernel
def tokenize_block(
    text: Array,
    place: int,
    stop: int,
    is_last: bool,
    line: int,
    dialect: tuple[int, Ints, bool],
    table: StringArrays,
    count: int,
    cells: Ints,
    batch: Ints,
    found: tuple[Ints, Ints, Ints],
    records: int,
    origin: int,
) -> tuple[int, int, int, int]:
    """Tokenize the whole lines in `text[place:stop]`, of which the first has the number `line`.

    `dialect` is the delimiter, the row that gets each column's ids, and whether to cut fragments.
    `found` is the ids, the places and the lines of `records` records so far; `text` starts at the place
    `origin`. `table` holds `count` strings. `cells` and `batch` are working space.

    It stops early if the table or `found` is full, or if a quoted field may go on in the next block.
    Returns the place that it reached, and the numbers of records, of strings and of the next line.
    """
    delimiter, outputs, of_urls = dialect
    salt, slots, (ids, starts, lines) = table[0], table[1], found
    _forget(cells)
    size = len(batch)
    while size == len(batch) and records + size < len(lines):
        if 2 * (count + size * len(outputs)) >= len(slots):
            break
        # A batch is hashed before any of it is looked up, so that its cache misses overlap.
        size = 0
        while size < len(batch) and place < stop:
            end, width = _split_line(text, place, delimiter, outputs, of_urls, cells)
            starts[np.uint64(records + size)], lines[np.uint64(records + size)] = origin + place, line
            if end < 0:
                end, width = _record_end(text, place, stop, is_last, delimiter), 0
                if end < 0:
                    break
                _forget(cells)
                line += _count_lines(text, place, end) - 1
            _tag_cells(text, width, outputs, cells, salt, slots, batch[size])
            place, size, line = end, size + 1, line + 1
        count = _look_up(text, batch[:size], table, count, ids, records)
        records += size
    return place, records, count, line


@kernel
def _forget(cells: Ints) -> None:
    """Keep the next line from being compared with the one above."""
    for column in range(len(cells)):
        cells[column, _FIELD_LENGTH] = 0


@kernel
def _tag_cells(
    text: Array, width: int, outputs: Ints, cells: Ints, salt: Array, slots: Array, row: Ints
) -> None:
    """Fill a row of the batch from a line of `width` cells. A record that is set aside has none."""
    for column in range(len(outputs)):
        output, start, length = outputs[column], cells[column, _START], cells[column, _LENGTH]
        if column >= width:
            tag, cells[column, _FIELD_LENGTH] = (MISSING if width else SET_ASIDE), 0
        elif output == UNUSED or cells[column, _TAG] == _AS_ABOVE:
            tag = _AS_ABOVE
        else:
            tag = tag_of(text, start, length, salt)
            prefetch(slots, np.uint64(tag & (len(slots) - 1)))
        if output != UNUSED:
            row[output, _START], row[output, _LENGTH], row[output, _TAG] = start, length, tag


@kernel
def _look_up(text: Array, batch: Ints, table: StringArrays, count: int, found: Ints, first: int) -> int:
    """Write a batch's ids to `found`, from record `first` on. Returns the new number of strings."""
    for row in range(len(batch)):
        record = first + row
        for output in range(batch.shape[1]):
            own = batch[row, output, _TAG]
            if own >= 0:
                own = intern(text, batch[row, output, _START], batch[row, output, _LENGTH], own, table, count)
                count += own == count
            elif own == _AS_ABOVE:
                own = found[output, record - 1]
            found[output, record] = own
    return count


@kernel
def _split_line(
    text: Array, place: int, delimiter: int, outputs: Ints, of_urls: bool, cells: Ints
) -> tuple[int, int]:
    """Note a line's cells. Returns where the line ends and how many it has, or -1 if it is not plain."""
    opening = text[place + (text[place] == _QUOTE)]
    if opening <= _SPACE or opening in (_HASH, _QUOTE, delimiter):
        return -1, 0
    ends_seen = 0
    for column in range(len(outputs)):
        output, above = outputs[column], cells[column, _FIELD_LENGTH]
        # A field's bytes include the separator after it, so equal bytes are an equal field.
        if above and output != 1 and are_equal(text, place, text, cells[column, _FIELD], above):
            end, cells[column, _TAG] = place + above, _AS_ABOVE
        else:
            start, length, end = _field(text, place, delimiter, of_urls and 0 <= output <= 1)
            if end < 0 or (delimiter == _SPACE and not length):
                return -1, 0
            cells[column, _START], cells[column, _LENGTH], cells[column, _TAG] = start, length, 0
            cells[column, _FIELD], cells[column, _FIELD_LENGTH] = place, end - place
        place = end
        ends_seen += 0 <= output <= 1
        if text[end - 1] == _FEED:
            return (end if ends_seen == 2 else -1), column + 1
    return -1, 0


@kernel
def _field(text: Array, place: int, delimiter: int, cuts_fragment: bool) -> tuple[int, int, int]:
    """The start and length of a field's text, and the place after its separator; -1 if it is not plain."""
    is_quoted = text[place] == _QUOTE
    start = stop = place + is_quoted
    separator = _QUOTE if is_quoted else delimiter
    cut = -1
    while True:
        stop = _find(text, stop, separator, _HASH if cuts_fragment else separator, _MARK_START)
        byte = text[stop]
        if byte in (separator, _QUOTE) or byte < _SPACE:
            break
        if byte == _HASH:
            # A fragment is kept if it could make the URL invalid, or could be part of a password.
            after = _find(text, stop, separator, _AT, 0x80)
            if text[after] != _AT and text[after] < 0x80 and _can_cut(text, start, stop, after):
                cut, stop = stop, after
                break
            cuts_fragment = False
        elif load_word(text, stop) << np.uint64(40) == _BYTE_ORDER_MARK << np.uint64(40):
            return 0, 0, -1
        stop += 1
    if is_quoted and text[stop] != _QUOTE:
        return 0, 0, -1
    end = stop + is_quoted
    end += text[end] == _RETURN and text[end + 1] == _FEED
    is_separated = text[end] == delimiter or text[end] == _FEED
    return start, (stop if cut < 0 else cut) - start, end + 1 if is_separated else -1


@kernel
def _can_cut(text: Array, start: int, fragment: int, stop: int) -> bool:
    """Whether a cell is an absolute URL that means the same without its fragment."""
    opening = load_word(text, start)
    is_url = opening == _HTTPS or opening << np.uint64(8) == _HTTP << np.uint64(8)
    return bool(is_url and _SPACE < text[fragment - 1] < 0x80 and stop - start <= MAX_URL_BYTES)


@kernel
def _find(text: Array, place: int, one: int, other: int, high: int) -> int:
    """The next control byte, double quote, byte from `high` up, or either of two marks."""
    while True:
        ordinary = count_ordinary(text, place, one, other, high)
        if ordinary < WIDTH:
            return int(place + ordinary)
        place += WIDTH


@kernel
def _record_end(text: Array, place: int, stop: int, is_last: bool, delimiter: int) -> int:
    """The first line end from here that no quoted field can span, or -1 if the next block must tell."""
    opens_field = True
    while text[place] != _FEED:
        byte = text[place]
        if byte == _QUOTE and opens_field:
            closing = _closing_quote(text, place + 1, stop)
            if closing == stop and not is_last and stop - place <= MAX_QUOTED_BYTES:
                return -1
            if closing < stop and _ends_field(text, closing + 1, delimiter):
                place = closing
        if byte != _SPACE or delimiter == _SPACE:
            # The bytes of a byte-order mark may come first, so none outside ASCII ends the field's opening.
            opens_field = _is_separator(byte, delimiter) or (opens_field and byte >= 0x80)
        place += 1
    return place + 1


@kernel
def _closing_quote(text: Array, place: int, stop: int) -> int:
    """The next quote that is not doubled, or `stop`."""
    while True:
        place = _find(text, place, _QUOTE, _QUOTE, 0xFF)
        if place >= stop - 1:
            return stop
        if text[place] == _QUOTE and text[place + 1] != _QUOTE:
            return place
        place += 2 if text[place] == _QUOTE else 1


@kernel
def _ends_field(text: Array, place: int, delimiter: int) -> bool:
    while (text[place] == _SPACE and delimiter != _SPACE) or text[place] >= 0x80:
        place += 1
    return _is_separator(text[place], delimiter)


@kernel
def _is_separator(byte: int, delimiter: int) -> bool:
    return byte in (delimiter, _FEED, _RETURN) or (byte == _TAB and delimiter == _SPACE)


@kernel
def _count_lines(text: Array, start: int, stop: int) -> int:
    count = 0
    for place in range(start, stop):
        count += text[place] == _FEED or (text[place] == _RETURN and text[place + 1] != _FEED)
    return count
