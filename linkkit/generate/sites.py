"""Made-up hosts, domains and URLs for numbered pages. The URLs' node order is the numbers' order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, offsets_from

# Pareto shapes. Under 1, the few largest hosts hold most of the pages, as they do in crawls.
_PAGES_PER_HOST_SHAPE = 0.7
_HOSTS_PER_DOMAIN_SHAPE = 1.5
_SMALLEST_HOST = 4
_LARGEST_HOST = 1_000_000
_LARGEST_DOMAIN = 1000

# All three are in alphabetical order, and every syllable comes before "www".
_SYLLABLES = pa.array(consonant + vowel for consonant in "bcdfghjklmnprstv" for vowel in "aeiou")
_SECTIONS = pa.array(
    f"/{name}/" for name in ("archive", "articles", "catalog", "community", "guides", "products", "support")
)
_TITLES = pa.array(f"-{name}.html" for name in ("details", "history", "overview", "reviews", "summary"))


class Sites:
    """Pages cut into hosts, and hosts into domains, both of heavy-tailed sizes."""

    def __init__(self, pages: int, random_seed: int) -> None:
        random = np.random.default_rng(random_seed)
        largest = min(max(pages // 10, _SMALLEST_HOST), _LARGEST_HOST)
        self._hosts = _cut(pages, _PAGES_PER_HOST_SHAPE, _SMALLEST_HOST, largest, random)
        domains = _cut(len(self._hosts) - 1, _HOSTS_PER_DOMAIN_SHAPE, 1, _LARGEST_DOMAIN, random)
        self._origins = _origins(domains, random)

    def host_ranges(self, pages: Ints) -> tuple[Ints, Ints]:
        """For each page, the first page of its host and the first of the next."""
        hosts = self._hosts_of(pages)
        return self._hosts[hosts], self._hosts[hosts + 1]

    def urls(self, pages: Ints, end: str = "") -> pa.StringArray:
        """Each page's URL, followed by `end`."""
        hosts = self._hosts_of(pages)
        places = pages - self._hosts[hosts]
        sizes = self._hosts[hosts + 1] - self._hosts[hosts]
        return _join(
            self._origins.take(hosts),
            _SECTIONS.take(places * len(_SECTIONS) // sizes),
            pa.array(places + 10 * _LARGEST_HOST).cast(pa.string()),  # of one width, so that they sort
            _join(_TITLES, end).take(pages % len(_TITLES)),
        )

    def _hosts_of(self, pages: Ints) -> Ints:
        return np.searchsorted(self._hosts[1:], pages, side="right")


def _cut(count: int, shape: float, smallest: int, largest: int, random: np.random.Generator) -> Ints:
    """The offsets that cut `range(count)` into pieces of Pareto sizes."""
    parts = [np.zeros(1, np.int64)]
    while parts[-1][-1] < count:
        quantiles = random.uniform((smallest / largest) ** shape, 1, 1024)
        sizes = (smallest * quantiles ** (-1 / shape)).astype(np.int64)
        parts.append(parts[-1][-1] + offsets_from(sizes)[1:])
    offsets = np.concatenate(parts)
    return np.append(offsets[offsets < count], count)


def _origins(domains: Ints, random: np.random.Generator) -> pa.StringArray:
    """`https://HOST` for each host. The last in each domain is its www."""
    owners = np.repeat(np.arange(len(domains) - 1), np.diff(domains))
    places = np.arange(len(owners)) - domains[owners]
    is_last = np.arange(1, len(owners) + 1) == domains[owners + 1]
    labels = pc.if_else(is_last, "www", _words(_LARGEST_DOMAIN, 2, random).take(places))
    return _join("https://", labels, ".", _words(len(domains) - 1, 4, random).take(owners), ".example")


def _words(count: int, syllables: int, random: np.random.Generator) -> pa.StringArray:
    """Distinct words, in alphabetical order."""
    base = len(_SYLLABLES)
    gap = base**syllables // count
    numbers = np.arange(count) * gap + random.integers(gap, size=count)
    return _join(*(_SYLLABLES.take(numbers // base**power % base) for power in reversed(range(syllables))))


def _join(*parts: pa.Array | str) -> pa.StringArray:
    return pc.binary_join_element_wise(*parts, "")
