"""Hosts, their registrable domains, and which of them are on the public internet."""

import ipaddress
import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import files
from linkkit._runtime.arrays import Ints, string_buffers, to_numpy
from linkkit._runtime.indexing import substrings

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# RFC 2606 reserves these for documentation and tests, where they stand for public hosts.
_EXAMPLE_TLDS = ("example", "test")
_RESERVED_TLDS = (*_EXAMPLE_TLDS, "invalid", "localhost", "local", "internal")
_HOST_AND_PORT = re.compile(r"((?:[\w-]+\.)*([\w-]+))\.?(:\d+)?")
_IPV4 = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
# These IPv6 ranges carry an IPv4 address in their last 32 bits: mapped, compatible and NAT64.
_CARRY_IPV4 = [ipaddress.IPv6Network(prefix) for prefix in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]
# The limits are those of RFC 1035. Real hosts have underscores, and a graph of hosts may hold Unicode.
_LABEL = r"[0-9A-Za-z_\-[:^ascii:]]"
_MAX_LABEL, _MAX_HOST = 63, 253
_FEW_HOSTS = 10_000
# A host that is no address, and that is spelled as the rules of the Public Suffix List are.
_PLAIN_HOST = r"^(?:[a-z0-9_-]+\.)*[a-z0-9_-]*[a-z]$"


def authorities_of(urls: pa.Array) -> pa.Array:
    """`host[:port]` of normal URLs."""
    return pc.list_element(pc.split_pattern(urls, "/", max_splits=3), 2)


def bare_hosts(authorities: pa.Array) -> pa.Array:
    """Hosts without the port and the trailing dot, neither of which makes another host."""
    has_colon = (string_buffers(authorities)[1] == ord(":")).any()
    if not has_colon and not pc.any(pc.ends_with(authorities, ".")).as_py():
        return authorities
    portless = pc.replace_substring_regex(authorities, r"^([^:]*|\[.*\]):\d*$", r"\1")
    return pc.utf8_rtrim(portless, ".")


@lru_cache(_FEW_HOSTS)
def domain_of(host: str, private_suffixes: bool = False) -> str:
    """The registrable domain of a bare host. An IP address or a bare suffix is its own domain."""
    if _address(host):
        return host
    return (
        _suffix_list(host.rstrip(".").rpartition(".")[2].lower(), private_suffixes).privatesuffix(host)
        or host
    )


def domains_of(hosts: pa.Array, private_suffixes: bool = False) -> pa.Array:
    """`domain_of` over an array of bare hosts.

    Only a host's longest ending that also ends a rule of the list can bear on where its domain starts. So
    the list is consulted once for each such ending, and for the few hosts that are not plain.
    """
    if len(hosts) < _FEW_HOSTS:
        return _domains_one_by_one(hosts, private_suffixes)
    last_labels, endings = _LastLabels(hosts), _rule_endings()
    ending_of, matching, count = np.zeros(len(hosts), np.int32), np.arange(len(hosts)), 1
    while len(matching):
        found = to_numpy(pc.index_in(last_labels.of(matching, count), endings).fill_null(0))
        ending_of[matching[found > 0]] = found[found > 0]
        matching, count = matching[(found > 0) & (last_labels.counts[matching] > count)], count + 1
    label_counts = np.zeros(len(endings), np.int64)
    for ending in np.flatnonzero(np.bincount(ending_of)):
        # A wildcard rule takes one more label, and the domain another.
        example = f"_._.{endings[ending].as_py() or '_'}"
        label_counts[ending] = domain_of(example, private_suffixes).count(".") + 1
    domains = last_labels.of(np.arange(len(hosts)), label_counts[ending_of]).cast(hosts.type)
    is_odd = pc.or_(
        pc.invert(pc.match_substring_regex(hosts, _PLAIN_HOST)), pc.match_substring(hosts, "xn--")
    )
    return pc.replace_with_mask(domains, is_odd, _domains_one_by_one(hosts.filter(is_odd), private_suffixes))


def _domains_one_by_one(hosts: pa.Array, private_suffixes: bool) -> pa.Array:
    return pa.array([domain_of(host, private_suffixes) for host in hosts.to_pylist()], hosts.type)


class _LastLabels:
    """Cuts the last few labels from hosts."""

    def __init__(self, hosts: pa.Array) -> None:
        self._offsets, self._text = string_buffers(hosts)
        dots = np.flatnonzero(self._text == ord("."))
        self._label_starts = np.append(dots + 1, 0)  # the spare entry is for hosts that have no dot
        self._dots_before = np.searchsorted(dots, self._offsets)
        self.counts = np.diff(self._dots_before) + 1

    def of(self, which: Ints, count: Ints | int) -> pa.Array:
        """The last `count` labels of some hosts; all, of those that have fewer."""
        starts = self._label_starts.take(self._dots_before[which + 1] - count, mode="clip")
        starts = np.where(count < self.counts[which], starts, self._offsets[which])
        return substrings(self._text, starts, self._offsets[which + 1])


def are_possible(hosts: pa.Array) -> pa.Array:
    """Which bare hosts are addresses, or names that DNS could hold. The URL standard allows far more."""
    is_name = pc.match_substring_regex(hosts, rf"^{_LABEL}+(?:\.{_LABEL}+)*$")
    too_long = pc.match_substring_regex(hosts, rf"[^.]{{{_MAX_LABEL + 1}}}")
    too_long = pc.or_(too_long, pc.greater(pc.utf8_length(hosts), _MAX_HOST))
    return _with_addresses(pc.and_not(is_name, too_long), hosts, r":", lambda _address: True)


def are_public(hosts: pa.Array) -> pa.Array:
    """Which bare hosts are on the public internet, so that a crawler is not pointed at its own network.

    A name must be under a real top-level domain: a local resolver may answer for any other, such as `.lan`.
    """
    last_labels = pc.extract_regex(hosts, r"\.(?P<label>[^.]+)$").flatten()[0]
    is_name = pc.and_(pc.is_in(last_labels, _top_level_domains().cast(hosts.type)), are_possible(hosts))
    return _with_addresses(is_name, hosts, r"\d$|:", _is_global)


@lru_cache(1 << 16)
def could_be_host(text: str) -> bool:
    """Whether text reads as `host[:port]`, like `x.com`, rather than as a file name, like `x.html`."""
    if text.startswith("[") and _address(text.partition("]")[0]):
        return True
    match = _HOST_AND_PORT.fullmatch(text.lower()) if len(text) < 300 else None
    if not match:
        return False
    host, last_label, port = match.groups()
    if host == last_label:
        return host == "localhost" and bool(port)
    return bool(
        port
        or host.startswith("www.")
        or _IPV4.fullmatch(host)
        or last_label in _RESERVED_TLDS
        or _suffix_list(last_label, False).publicsuffix(host, accept_unknown=False)
    )


@cache
def suffix_list_version() -> str:
    """A fingerprint of the bundled Public Suffix List, on which every domain depends."""
    from publicsuffixlist import PSLFILE

    return files.checksum(Path(PSLFILE).read_bytes())


@lru_cache(_FEW_HOSTS)
def _suffix_list(top_level_domain: str, private_suffixes: bool) -> Any:
    """One top-level domain's part of the Public Suffix List, since the library is slow to load it all."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(_rules(private_suffixes).get(top_level_domain, []))


@cache
def _rules(private_suffixes: bool) -> dict[str, list[str]]:
    """The rules of the Public Suffix List by their last label, in Unicode and in Punycode."""
    from publicsuffixlist import PSLFILE

    text, rules = Path(PSLFILE).read_text("utf-8"), dict[str, list[str]]()
    text = text if private_suffixes else text.partition("===END ICANN DOMAINS===")[0]
    for rule in re.findall(r"\n([^/\s]\S*)", text):
        rules.setdefault(rule.rpartition(".")[2], []).append(rule)
    foreign = [label for label in rules if not label.isascii()]
    return rules | {f"xn--{label.encode('punycode').decode()}": rules[label] for label in foreign}


@cache
def _rule_endings() -> pa.Array:
    """The empty string, and then the last labels of each rule: `uk` and `co.uk` for `co.uk`."""
    rules = (rule.lstrip("!").split(".") for own in _rules(True).values() for rule in own)
    endings = {".".join(labels[start:]) for labels in rules for start in range(len(labels))}
    return pa.array(["", *endings], pa.large_string())


@cache
def _top_level_domains() -> pa.Array:
    # Under .arpa are only home networks and the internet's own infrastructure.
    return pa.array([*_rules(False).keys() - {"arpa"}, *_EXAMPLE_TLDS])


def _with_addresses(
    verdicts: pa.Array, hosts: pa.Array, pattern: str, judge: Callable[[_Address], bool]
) -> pa.Array:
    """Replace the verdict on each host that matches: it must be an IP address that `judge` accepts."""
    maybe = pc.match_substring_regex(hosts, pattern)
    addresses = map(_address, hosts.filter(maybe).to_pylist())
    judged = [address is not None and judge(address) for address in addresses]
    return pc.replace_with_mask(verdicts, maybe, pa.array(judged, pa.bool_()))


def _is_global(address: _Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return False
        if any(address in network for network in _CARRY_IPV4):
            address = ipaddress.IPv4Address(address.packed[-4:])
        else:
            address = address.sixtofour or address
    return address.is_global and not address.is_multicast


def _address(host: str) -> _Address | None:
    if not (host[-1:].isdigit() or ":" in host):
        return None
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None
