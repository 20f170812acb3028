"""Hosts, their registrable domains, and which of them are on the public internet."""

import ipaddress
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import files

_PRIVATE_TLDS = ("localhost", "local", "internal")
_RESERVED_TLDS = ("example", "test", "invalid", *_PRIVATE_TLDS)
_HOST_AND_PORT = re.compile(r"((?:[\w-]+\.)*([\w-]+))\.?(:\d+)?")
_IPV4 = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
# These IPv6 ranges carry an IPv4 address in their last 32 bits: mapped, compatible and NAT64.
_CARRY_IPV4 = [ipaddress.IPv6Network(prefix) for prefix in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]
_MAYBE_NOT_PUBLIC = rf"^[^.]*$|[\d\]]$|:|\.(?:{'|'.join(_PRIVATE_TLDS)})$"


def authorities_of(urls: pa.Array) -> pa.Array:
    """`host[:port]` of normal URLs."""
    return pc.list_element(pc.split_pattern(urls, "/", max_splits=3), 2)


def bare_hosts(authorities: pa.Array) -> pa.Array:
    """Hosts without the port and the trailing dot, neither of which makes another host."""
    portless = pc.replace_substring_regex(authorities, r"^([^:]*|\[.*\]):\d*$", r"\1")
    return pc.utf8_rtrim(portless, ".")


def domain_of(host: str, private_suffixes: bool = False) -> str:
    """The registrable domain of a bare host. An IP address or a bare suffix is its own domain."""
    if _address(host):
        return host
    return _suffix_list(private_suffixes).privatesuffix(host) or host


def domains_of(hosts: pa.Array, private_suffixes: bool = False) -> pa.Array:
    """`domain_of` over an array of distinct bare hosts."""
    return pa.array([domain_of(host, private_suffixes) for host in hosts.to_pylist()], hosts.type)


def are_public(hosts: pa.Array) -> pa.Array:
    """Which bare hosts a crawler can be sent to without being pointed at its own network."""
    doubtful = pc.match_substring_regex(hosts, _MAYBE_NOT_PUBLIC)
    verdicts = [_is_public(host) for host in hosts.filter(doubtful).to_pylist()]
    return pc.replace_with_mask(pc.invert(doubtful), doubtful, pa.array(verdicts, pa.bool_()))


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
        or _suffix_list(False).publicsuffix(host, accept_unknown=False)
    )


@cache
def suffix_list_version() -> str:
    """A fingerprint of the bundled Public Suffix List, on which every domain depends."""
    from publicsuffixlist import PSLFILE

    return files.checksum(Path(PSLFILE).read_bytes())


@cache
def _suffix_list(private_suffixes: bool) -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=not private_suffixes)


def _is_public(host: str) -> bool:
    address = _address(host)
    if address is None:
        # Host graphs keep values as written, and resolvers read `127.1` and `0x7f.1` as addresses.
        last_label = host.rpartition(".")[2]
        numeric = last_label.isdigit() or last_label.startswith("0x")
        return "." in host and not numeric and last_label not in _PRIVATE_TLDS
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return False
        if any(address in network for network in _CARRY_IPV4):
            address = ipaddress.IPv4Address(address.packed[-4:])
        else:
            address = address.sixtofour or address
    return address.is_global and not address.is_multicast


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    if not (host[-1:].isdigit() or ":" in host):
        return None
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None
