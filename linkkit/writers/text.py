"""Turning record batches into lines of text. Arrow does the work, a whole column at a time."""

import json
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import string_buffers

_TEXT = pa.large_string()
# C0 and C1 controls, which terminals obey; separators, at which some readers split lines; and the
# marks that reorder text on screen.
_UNSAFE = "[\\x00-\\x1f\\x7f-\\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
_NOT_IN_XML = "[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\ufffe\uffff]"
_XML_REFERENCES = {"&": "&amp;", "<": "&lt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[+\-]\d+(?:\.\d+)?$"
# Nutch reads a score of exactly 1 as "not set", and its seeds start there. It keeps a float32.
_NUTCH_BEST, _NUTCH_WORST = 2.0, 1.001


def visible(text: str) -> str:
    r"""Text with its control characters spelled out, as `\t`, `\n` or `\x1b`."""
    return re.sub(_UNSAFE, _spelled_out, text)


def visible_texts(texts: pa.Array) -> pa.Array:
    return rewritten(texts, _UNSAFE, visible)


def tsv_lines(batch: pa.RecordBatch) -> memoryview:
    return joined_lines(*(_cells(column, visible_texts, "") for column in batch.columns), separator="\t")


def csv_lines(batch: pa.RecordBatch) -> memoryview:
    return joined_lines(*(_cells(column, _csv_text, "") for column in batch.columns), separator=",")


def jsonl_lines(batch: pa.RecordBatch) -> memoryview:
    return joined_lines(_json_objects(batch))


def json_items(batch: pa.RecordBatch) -> memoryview:
    """The rows as items of a JSON array, each after a comma and a line end."""
    return string_buffers(_join(",\n", _json_objects(batch)))[1].data


def fetch_list_lines(
    batches: Iterable[pa.RecordBatch], count: int | None, format: str
) -> Iterator[memoryview]:
    """The first column's URLs. Nutch sorts by score, so it gets scores that fall down the list of `count`."""
    written = 0
    for batch in batches:
        urls = _cells(batch.column(0), visible_texts, "")
        if format == "nutch":
            places = np.arange(written, written + len(urls)) / (count or 1)
            scores = np.round(_NUTCH_BEST - (_NUTCH_BEST - _NUTCH_WORST) * places, 7)
            urls = _join(urls, "\tnutch.score=", pa.array(scores).cast(_TEXT))
        yield joined_lines("F+ " if format == "heritrix" else "", urls)
        written += len(urls)


def joined_lines(*parts: pa.Array | str, separator: str = "") -> memoryview:
    """A line for each row, made of these columns and constants."""
    return string_buffers(_join(*parts[:-1], _join(parts[-1], "\n"), separator=separator))[1].data


def xml_text(column: pa.Array) -> pa.Array:
    """Values that can stand in XML's double quotes. Characters that XML cannot hold are spelled out."""
    texts = rewritten(column.cast(_TEXT), _NOT_IN_XML, lambda text: re.sub(_NOT_IN_XML, _spelled_out, text))
    for character, reference in _XML_REFERENCES.items():
        texts = pc.replace_substring(texts, character, reference)
    return texts


LINE_FORMATS = {"tsv": tsv_lines, "csv": csv_lines, "jsonl": jsonl_lines}


def _spelled_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def _json_objects(batch: pa.RecordBatch) -> pa.Array:
    members = [
        _join(f"{json.dumps(name)}: ", _cells(_finite(column), _json_text, "null"))
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
    ]
    return _join("{", _join(*members, separator=", "), "}")


def _csv_text(texts: pa.Array) -> pa.Array:
    def quote(text: str) -> str:
        # Tabs and line ends may stand inside quotes. Other control characters are spelled out.
        kept = re.sub(r"[^\t\n\r]+", lambda match: visible(match[0]), text)
        return '"' + kept.replace('"', '""') + '"'

    # A spreadsheet runs a cell that opens like a formula, unless an apostrophe comes first.
    texts = rewritten(texts, _FORMULA, lambda text: text if re.match(_PLAIN_NUMBER, text) else f"'{text}")
    return rewritten(texts, f'[",;]|{_UNSAFE}', quote)


def _json_text(texts: pa.Array) -> pa.Array:
    return _join('"', rewritten(texts, rf'["\\]|{_UNSAFE}', lambda text: json.dumps(text)[1:-1]), '"')


def _finite(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_finite(column), column, None) if pa.types.is_floating(column.type) else column


def _cells(column: pa.Array, escape: Callable[[pa.Array], pa.Array], null: str) -> pa.Array:
    bare = pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or column.type == pa.bool_()
    cells = column.cast(_TEXT)
    return (cells if bare else escape(cells)).fill_null(null)


def rewritten(texts: pa.Array, pattern: str, change: Callable[[str], str]) -> pa.Array:
    """Apply `change` to the few texts that match."""
    matching = pc.match_substring_regex(texts, pattern).fill_null(False)
    if not matching.true_count:
        return texts
    changed = [change(text) for text in texts.filter(matching).to_pylist()]
    return pc.replace_with_mask(texts, matching, pa.array(changed, _TEXT))


def _join(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    operands = [pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, separator)]
    return pc.binary_join_element_wise(*operands)
