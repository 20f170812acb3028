"""The columns that a side file is asked for, and finding them in its header."""

from collections.abc import Sequence
from dataclasses import dataclass

from linkkit.readers.fields.headers import ColumnError, find_roles, key, listed


@dataclass(frozen=True)
class Column:
    name: str
    synonyms: Sequence[str] = ()
    """Other names that a header may give it, the likeliest first."""
    numeric: bool = False
    required: bool = True

    @property
    def keys(self) -> list[str]:
        return [*map(key, (self.name, *self.synonyms)), *(_HARMONIC_KEYS if self.name == "score" else ())]


NODE = Column(
    "node",
    (
        "url", "uri", "page", "page url", "address", "loc", "landing page", "top pages", "seed", "seed url",
        "document", "doc", "doc id", "docno", "host", "hostname", "domain", "site",
        # In a table that has one of those columns, a plural such as `pages` is a count and not a name.
        "urls", "pages", "seeds", "hosts", "domains", "name", "id", "node id", "vertex",
    ),
)  # fmt: skip

REVERSED = "reversed host"
"""The role of Common Crawl's `com.example.www`, which becomes the node."""

_REVERSED_KEYS = ("hostrev", "domainrev")
_HARMONIC_KEYS = ("harmoniccval", "hcval")


def named_columns(names: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    """The position of each column that a header names."""
    # A column's own name is its own, even if it is a synonym of an earlier column.
    roles = find_roles({column.name: column.keys[:1] for column in columns}, names)
    lacking = {column.name: column.keys for column in columns if column.name not in roles}
    roles |= find_roles(lacking, names, roles.values())
    if NODE.name in lacking.keys() - roles:
        roles |= find_roles({REVERSED: _REVERSED_KEYS}, names, roles.values())
    return roles


def find_columns(names: Sequence[str], columns: Sequence[Column], keep_others: bool) -> dict[str, int]:
    """`named_columns`, with every required one. If just one column is missing and just one is spare,
    they are taken to be the same, as in `node, pagerank`."""
    roles = named_columns(names, columns)
    found = {NODE.name if role == REVERSED else role for role in roles}
    missing = [column for column in columns if column.name not in found and column.required]
    spare = [at for at, name in enumerate(names) if name and at not in roles.values()]
    if len(missing) == len(spare) == 1:
        roles[missing.pop().name] = spare.pop()
    if missing:
        raise ColumnError(f"no {missing[0].name} column among {listed(names)}; give one that name")
    taken = {"line", *(column.name for column in columns)}
    others = {f"{names[at]} column" if names[at] in taken else names[at]: at for at in spare}
    # An optional number may be among the others, under a name that was not foreseen.
    if not keep_others and any(column.numeric and column.name not in roles for column in columns):
        return dict(sorted((roles | others).items(), key=lambda role: role[1]))
    return roles | others if keep_others else roles
