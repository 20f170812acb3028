"""A page's character encoding, by the WHATWG Encoding Standard, whose labels `webencodings` knows."""

import codecs
import re
from collections.abc import Iterable
from itertools import chain
from urllib.parse import quote

import webencodings
from webencodings import UTF8, Encoding

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
_CHARSET = re.compile(r"""charset\s*+=\s*+["']?\s*+([\w.:-]+)""", re.IGNORECASE)
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)""")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SAFE_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"
# A declaration that could be read as ASCII cannot be in UTF-16.
_IN_MARKUP = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}


def stated_encoding(body: bytes, content_type: str) -> Encoding | None:
    """The encoding that a byte-order mark or else the HTTP header gives. It overrules the markup."""
    marked = next((label for mark, label in _MARKS.items() if body.startswith(mark)), None)
    return webencodings.lookup(marked or label_in(content_type))


def label_in(content_type: str) -> str:
    return found[1] if (found := _CHARSET.search(content_type)) else ""


def declared_encoding(body: bytes, labels: Iterable[str]) -> Encoding:
    """The encoding that meta tags or an XML declaration give, or else the one that browsers assume."""
    declared = [found[1].decode()] if (found := _XML_DECLARATION.match(body)) else []
    for encoding in filter(None, map(webencodings.lookup, chain(labels, declared))):
        return webencodings.lookup(_IN_MARKUP.get(encoding.name, encoding.name))
    try:
        codecs.utf_8_decode(body, "strict", False)  # the last character may be cut off
    except UnicodeError:
        return webencodings.lookup("windows-1252")
    return UTF8


def as_utf8(body: bytes, encoding: Encoding) -> bytes:
    if encoding.name == UTF8.name:
        return body.removeprefix(codecs.BOM_UTF8)
    # The standard decodes GBK as its superset.
    decoder = webencodings.lookup("gb18030") if encoding.name == "gbk" else encoding
    return str(webencodings.decode(body, decoder)[0]).encode(errors="replace")


def with_query_encoded(href: str, encoding: Encoding) -> str:
    def escaped(character: re.Match[str]) -> str:
        encoded = encoding.codec_info.encode(character[0], "ignore")[0]
        return quote(encoded, _SAFE_IN_QUERY) if encoded else f"%26%23{ord(character[0])}%3B"

    path, mark, query = href.partition("?")
    return path + mark + _NOT_ASCII.sub(escaped, query)
