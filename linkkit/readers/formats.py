"""Telling a file's format from its first bytes."""

import re

from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.io.streams import ByteStream, as_utf8

_HEAD_BYTES = 1 << 14
_BINARY = {"parquet": rb"PAR1[\x00-\x1f]", "warc": rb"\s*WARC/\d+\.\d+\r?\n"}
_ABOVE = rb"(?:\xef\xbb\xbf)?(?:\s|(?:#|//|```)[^\r\n]*)*+"
_TEXT = {
    "mtx": rb"%%?(?i:MatrixMarket)",
    "jsonl": rb'(?:\[\s*)?\{\s*(?:"(?:[^"\\\n]|\\.)*"\s*:|\})',
    "nutch": rb"[^\t\r\n]+\tInlinks:",
    "heritrix": rb"\d{4}-\d\d-\d\dT[\d:.]+Z +-?\d+ +(?:\d+|-) +\S+ +\S+ +\S+ +\S+ +(?:#\d+|-) ",
}
_FOREIGN = {
    rb"PK\x03\x04": "is a zip archive or a workbook; unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "is an Excel workbook; save the sheet as CSV",
    rb"(?s).{257}ustar(?:\x00|  \x00)": "is a tar archive; unpack it first",
    rb"SEQ[\x00-\x06]": "is a Hadoop sequence file; dump Nutch's link database with `nutch readlinkdb -dump`",
    rb"filedesc://": "is an ARC file; convert it to WARC first",
    rb"%PDF-": "is a PDF, not a table",
    _ABOVE + rb"(?i:<!doctype|<html|<\?xml)": "is HTML or XML, not a table; did a download fail?",
}
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def identify(stream: ByteStream, options: ReadOptions) -> tuple[str, ByteStream]:
    """The format, and the stream to read it from: in UTF-8, if it is text."""
    head = stream.peek(_HEAD_BYTES)
    chosen = "warc" if options.input_format == "wat" else options.input_format
    binary = next((name for name, magic in _BINARY.items() if re.match(magic, head)), None)
    if head and chosen in _BINARY and chosen != binary:
        raise InputError(stream.name, f"is not a {options.input_format} file; check --input-format")
    if binary and chosen in (None, binary):
        return binary, stream
    _refuse_foreign(stream.name, head)
    stream = as_utf8(stream, options.encoding)
    head = stream.peek(_HEAD_BYTES)
    if (
        len(_CONTROLS.findall(head.replace((options.delimiter or "").encode(errors="replace"), b"")))
        > 2 + len(head) // 25
    ):
        problem = "is binary, not text in a known format; if it is UTF-16 text, pass --encoding utf-16"
        raise InputError(stream.name, problem)
    if head and chosen in _TEXT:
        return str(chosen), stream
    found = (name for name, opening in _TEXT.items() if re.match(_ABOVE + opening, head))
    return "delimited" if chosen else next(found, "delimited"), stream


def _refuse_foreign(name: str, head: bytes) -> None:
    for magic, problem in _FOREIGN.items():
        if re.match(magic, head):
            raise InputError(name, problem)
