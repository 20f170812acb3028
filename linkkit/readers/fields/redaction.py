"""Taking passwords out of text before it is quoted in a message or kept as a bad row.

Such text is often malformed or cut short, so these patterns would sooner hide too much than too little.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

_SLASHES = r"((?:\\?/){2}|:\\\\)"  # JSON may escape them
_SECRET_KEY = r"authorization|cookie|passw(?:or)?d|pwd|secret|api[-_]?key|token"
# Both Python and Arrow's RE2 must understand these.
_REPLACEMENTS = {
    # A URL's user and password.
    _SLASHES + r"[^/\t]*(?::[^\t]*)?(?:@|\\u0040)": r"\1...@",
    # The same, cut before the @, so that the password stands where only a port could.
    _SLASHES + r"[^/:\[\s,;\"]*:\d*[^\d/\\\s?#,;|\"'][^\t]*": r"\1...",
    # The same, with no scheme.
    r"[^\s/:@,;\"']+:[^\s/@\"]+@": "...@",
    # A header, a JSON key or a query parameter, and all that follows it.
    rf"(?is)((?:{_SECRET_KEY})s?\\?[\"']?\s*[:=]).+": r"\1...",
}
_SHOWN_CHARACTERS = 60
_SEARCHED_CHARACTERS = 1000


def redact(text: str) -> str:
    for pattern, replacement in _REPLACEMENTS.items():
        text = re.sub(pattern, replacement, text)
    return text


def redact_all(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    for pattern, replacement in _REPLACEMENTS.items():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def shown(value: object, limit: int = _SHOWN_CHARACTERS) -> str:
    """A value as a message quotes it: on one line, short, and with no password."""
    text = redact(str(value)[:_SEARCHED_CHARACTERS])
    return repr(text if len(text) <= limit else text[:limit] + "...")
