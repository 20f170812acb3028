"""The roles of a table's columns, whether it is a plain table of links, Screaming Frog's or Gephi's."""

from collections.abc import Callable, Sequence

from linkkit.options import ReadOptions
from linkkit.readers.exports import screamingfrog
from linkkit.readers.fields import headers
from linkkit.readers.fields.values import is_undirected


def table_roles(
    names: Sequence[str], first_cells: Callable[[int], list[str]], options: ReadOptions, lists: bool = False
) -> dict[str, int]:
    """The position of each column in use. `first_cells` gives some cells of the column at a position.

    Both programs have a column called Type, so its values tell them apart.
    """
    type_at = headers.find_roles(screamingfrog.COLUMNS, names).get("type")
    types = [] if type_at is None else first_cells(type_at)
    if options.input_format == "screamingfrog" or screamingfrog.is_export(names, types):
        return screamingfrog.roles(names, options)
    roles = headers.link_roles(names, options, lists)
    if type_at is not None and any(is_undirected(kind) or kind.lower() == "directed" for kind in types):
        roles["direction"] = type_at
    return roles
