"""The clean spelling of a URL: escapes as RFC 3986 normalises them, and no tracking or session parameters.

These rules need only the URL itself, so any block of names can be respelled apart from the others.
"""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, run_starts, spans, string_buffers, strings_from, to_numpy
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, matches
from linkkit.urls.parameters import HAS_PARAMETERS, Parameters

TRACKING_PARAMETERS = (
    "utm_*", "gclid", "gclsrc", "gbraid", "wbraid", "dclid", "gad_source", "gad_campaignid", "srsltid",
    "_ga", "_gl", "fbclid", "fb_action_ids", "fb_action_types", "fb_ref", "fb_source", "mibextid", "igshid",
    "igsh", "msclkid", "yclid", "ysclid", "_openstat", "twclid", "ref_src", "ttclid", "li_fat_id", "epik",
    "irclickid", "mc_cid", "mc_eid", "mkt_tok", "_kx", "_hsenc", "_hsmi", "__hstc", "__hssc", "__hsfp",
    "hsCtaTracking", "hsa_*", "mtm_*", "pk_campaign", "pk_kwd", "pk_keyword", "pk_source", "pk_medium",
    "pk_content", "piwik_campaign", "piwik_kwd", "vero_id", "vero_conv", "oly_anon_id", "oly_enc_id",
    "s_kwcid", "ef_id", "WT.mc_id", "__cf_chl_*",
)  # fmt: skip
SESSION_PARAMETERS = (
    "PHPSESSID", "jsessionid", "ASPSESSIONID*", "ASP.NET_SessionId", "CFID", "CFTOKEN", "osCsid", "zenid",
)  # fmt: skip
# Conferences and parliaments number their sessions too, so these names count only with a long token.
_SESSION_TOKEN = r"sess(?:ion)?_?id=[0-9a-z]{24,}"
# ASP.NET's cookieless session is the first segment of the path, as in /(S(lit3py55t21z5v55vlm25s55))/.
_SESSION_SEGMENT = r"^(https?://[^/]*)/\((?:[A-Z]\([\w-]+\))+\)/"

LEARNED_SCHEMA = pa.schema(
    [
        ("domain", pa.large_string()),
        ("parameter", pa.large_string()),
        ("value", pa.large_string()),  # null if the parameter is dropped whatever its value
        ("pairs", pa.int32()),  # pairs of URLs that differ only in it and have the same text
        ("urls", pa.int32()),  # known URLs that it is dropped from
    ]
)

_UNRESERVED = np.isin(np.arange(256), list((string.ascii_letters + string.digits + "-._~").encode()))
_HEX_VALUES = np.array([int(chr(byte), 16) if chr(byte) in string.hexdigits else -1 for byte in range(256)])
_HEX_DIGITS = np.frombuffer(b"0123456789ABCDEF", np.uint8)
_UNUSUAL_ESCAPE = r"%(?:[a-f][0-9A-Fa-f]|[0-9A-F][a-f]|2[DE]|3[0-9]|[46][1-9A-F]|[57][0-9A]|5F|7E)"
_BLOCK = 1 << 14


@dataclass(frozen=True)
class Spelling:
    """The rules that give each normal URL its clean spelling."""

    strip_params: tuple[str, ...] = ()
    """More parameters to drop, with `*` as a wildcard."""
    learned: pa.Table = field(default_factory=LEARNED_SCHEMA.empty_table)
    """Parameters to drop on one domain only."""
    private_suffixes: bool = False

    def apply(self, urls: pa.Array) -> pa.Array:
        """The clean spelling of each URL. Nulls stay null."""
        return self.drop_learned(self._apply_fixed(urls.cast(pa.large_string())))

    def changes(self, urls: pa.Array) -> tuple[Ints, pa.Array, Bools]:
        """The places of the unclean URLs, their clean spellings, and which of them a learned rule changed."""

        def respell(block: slice) -> tuple[Ints, pa.Array, Bools]:
            offsets, text = string_buffers(urls[block])
            marks = np.flatnonzero(
                (text == ord("?")) | (text == ord("%")) | (text == ord(";")) | (text == ord("("))
            )
            places = np.searchsorted(offsets, marks, "right") - 1
            places = places[run_starts(places)] + block.start
            before = urls.take(places).cast(pa.large_string())
            fixed = self._apply_fixed(before)
            after = self.drop_learned(fixed)
            changed = to_numpy(pc.not_equal(before, after))
            return places[changed], after.filter(changed), to_numpy(pc.not_equal(fixed, after))[changed]

        blocks = [slice(0, 0), *spans(len(urls), _BLOCK)]
        places, cleaned, learned = zip(*resources.imap(respell, blocks), strict=True)
        return np.concatenate(places), pa.concat_arrays(cleaned), np.concatenate(learned)

    def counted(self, urls: pa.Array) -> pa.Table:
        """The table `learned`, in which the column `urls` counts those of these that each rule changes."""
        counts = np.zeros(len(self.learned), np.int32)
        for block in spans(len(urls), _BLOCK):
            fixed = self._apply_fixed(urls[block])
            rules = self._learned_rules(fixed, Parameters.of(fixed))
            np.add.at(counts, rules[rules >= 0], 1)
        return self.learned.set_column(LEARNED_SCHEMA.get_field_index("urls"), "urls", [counts])

    def drop_learned(self, urls: pa.Array) -> pa.Array:
        def drop(some: pa.Array) -> pa.Array:
            parameters = Parameters.of(some)
            return parameters.without(self._learned_rules(some, parameters) >= 0)

        return _rewrite(urls, HAS_PARAMETERS, drop) if len(self.learned) else urls

    def _learned_rules(self, urls: pa.Array, parameters: Parameters) -> Ints:
        """For each part of these URLs, the row of `learned` that drops it, or -1."""
        hosts = hosts_of(urls, "url")
        domains = domains_of(hosts.dictionary, self.private_suffixes).take(hosts.indices)
        domains = domains.take(parameters.owners)
        # A rule for any value is keyed "domain name", and a rule for one value "domain name value".
        keys = _joined(self.learned["domain"], self.learned["parameter"])
        keys = pc.coalesce(_joined(keys, self.learned["value"]), keys).combine_chunks()
        by_name = _joined(domains, parameters.names)
        by_value = _joined(by_name, parameters.values)
        return to_numpy(pc.coalesce(pc.index_in(by_name, keys), pc.index_in(by_value, keys)).fill_null(-1))

    def _apply_fixed(self, urls: pa.Array) -> pa.Array:
        names = "|".join(map(_name_pattern, (*TRACKING_PARAMETERS, *SESSION_PARAMETERS, *self.strip_params)))
        # "amp;" is what a link that was HTML-escaped twice leaves before a name.
        setting = rf"(?i:(?:amp;)?(?:(?:{names})(?:=|&|$)|{_SESSION_TOKEN}))"

        def drop(some: pa.Array) -> pa.Array:
            parameters = Parameters.of(some)
            return parameters.without(matches(parameters.settings, f"^{setting}"))

        urls = _rewrite(urls, _UNUSUAL_ESCAPE, normalise_escapes)
        urls = _rewrite(
            urls, _SESSION_SEGMENT, lambda some: pc.replace_substring_regex(some, _SESSION_SEGMENT, r"\1/")
        )
        return _rewrite(urls, f"[?&;]{setting}", drop)


def normalise_escapes(urls: pa.Array) -> pa.Array:
    """Hex digits in upper case, and unreserved characters unescaped (RFC 3986, section 6.2.2)."""
    offsets, text = string_buffers(urls)
    text = np.append(text, np.zeros(2, np.uint8))
    signs = np.flatnonzero(text == ord("%"))
    owners = np.searchsorted(offsets, signs, "right")
    high, low = _HEX_VALUES[text[signs + 1]], _HEX_VALUES[text[signs + 2]]
    valid = (high >= 0) & (low >= 0) & (signs + 2 < offsets[owners])
    # Only a stray "%" can lie this near to the next. Unescaping there could make a new escape, as in "%%341".
    after_stray = np.diff(signs, prepend=-3) < 3
    signs, high, low, after_stray = signs[valid], high[valid], low[valid], after_stray[valid]
    text[signs + 1], text[signs + 2] = _HEX_DIGITS[high], _HEX_DIGITS[low]
    byte = high * 16 + low
    plain = _UNRESERVED[byte] & ~after_stray
    signs = signs[plain]
    text[signs] = byte[plain]
    return strings_from(
        offsets - 2 * np.searchsorted(signs, offsets), np.delete(text, np.append(signs + 1, signs + 2))
    )


def _name_pattern(name: str) -> str:
    """A regular expression for a name with wildcards. For `a[]`, it matches `a%5B%5D` too."""

    def character(mark: str) -> str:
        if mark == "*":
            return "[^=&]*"
        escape = quote(mark, safe="")
        return re.escape(mark) if escape == mark else f"(?:{re.escape(mark)}|{escape})"

    return "".join(map(character, name))


def _rewrite(urls: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply `change` to just the URLs in which the pattern is found, which are usually few."""
    found = matches(urls, pattern)
    return pc.replace_with_mask(urls, found, change(urls.filter(found))) if found.any() else urls


def _joined(*columns: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pc.binary_join_element_wise(*columns, pa.scalar(" ", pa.large_string()))
