"""The secret nodes × nodes matrix, of which each party puts in its own rows.

A product of a shared matrix and a shared vector is the product of the shares, which each party works
out alone, and then one resharing. MPyC would keep the shares as Python integers and multiply them one by
one. Here they are cut into 16-bit limbs, a third of the memory, and BLAS multiplies the limbs: their sums
stay below 2^53, so float64 is exact.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Array, Floats, Ints, spans
from linkkit.errors import InputError
from linkkit.graph import Flag, Graph
from linkkit.graph.nodes import locate
from linkkit.private.fixed import Arithmetic, Secret, share_bytes
from linkkit.private.roster import Party, Roster

_LIMB_BITS = 16
_ENTRIES_PER_MESSAGE = 1 << 15
_ROWS_PER_PRODUCT = 32
_WORKING_BYTES_PER_NODE = 1 << 16  # mostly the random bits that MPyC draws to round a product


def own_links(graph: Graph | None, roster: Roster, me: Party, file: object) -> csr_array:
    """The whole graph's matrix of weights, with only this party's rows filled, or none without a graph."""
    size = len(roster.nodes)
    if graph is None:
        return csr_array((size, size))
    names = graph.nodes.names
    ids = locate(names, roster.nodes.names, roster.nodes.kind)
    if len(unknown := np.flatnonzero(ids < 0)):
        more = f", nor are {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
        raise InputError(
            file,
            f"{names[unknown[0]].as_py()!r} is not in the roster{more}; "
            "drop those links, or agree on a roster that has every node",
        )
    # Links that do not count are checked too: a self link on another party's node is just as wrong.
    is_source = graph.state.has(Flag.FETCHED) | (graph.out_degrees > 0)
    if len(foreign := np.flatnonzero(is_source & (roster.owners[ids] != me.index))):
        owner = roster.parties[roster.owners[ids[foreign[0]]]]
        raise InputError(
            file,
            f"has links from {names[foreign[0]].as_py()!r}, which {owner.name} owns; "
            f"keep only the links from the nodes of {me.name}",
        )
    links = graph.to_scipy().tocoo()
    return csr_array((links.data, (ids[links.row], ids[links.col])), shape=(size, size))


def require_room(roster: Roster, bits: int) -> None:
    size = len(roster.nodes)
    per_node = size * share_bytes(bits) + _WORKING_BYTES_PER_NODE
    resources.require_memory(size * per_node, f"a private run over {size:,} nodes")


class LimbMatrix:
    """A square matrix of integers below `2^(16 × limbs)`, with exact products."""

    def __init__(self, size: int, limbs: int) -> None:
        self._size, self._limbs = size, limbs
        self._cells = np.zeros((size, limbs, size), np.uint16)

    def set_rows(self, rows: Ints, values: Array) -> None:
        self._cells[rows] = self._cut(values).transpose(0, 2, 1)

    def times(self, vector: Array) -> Array:
        """The product A x."""
        limbs = self._cut(vector).astype(float)
        sums = np.empty((self._size, self._limbs, self._limbs))
        for rows in spans(self._size, _ROWS_PER_PRODUCT):
            block = self._cells[rows].reshape(-1, self._size).astype(float)
            sums[rows] = (block @ limbs).reshape(-1, self._limbs, self._limbs)
        return self._join(sums)

    def transposed_times(self, vector: Array) -> Array:
        """The product Aᵀ x."""
        limbs = self._cut(vector).astype(float)
        sums = np.zeros((self._limbs, self._limbs * self._size))
        for rows in spans(self._size, _ROWS_PER_PRODUCT):
            sums += limbs[rows].T @ self._cells[rows].reshape(-1, self._limbs * self._size).astype(float)
        return self._join(sums.reshape(self._limbs, self._limbs, self._size).T)

    def _cut(self, values: Array) -> Array:
        width = self._limbs * _LIMB_BITS // 8
        data = b"".join([value.to_bytes(width, "little") for value in values.flat])
        return np.frombuffer(data, "<u2").reshape(*values.shape, self._limbs)

    def _join(self, sums: Floats) -> Array:
        """Combine the partial products of limb i × limb j into one integer for each entry of the result."""
        places = np.zeros((self._size, 2 * self._limbs - 1), np.int64)
        for limb in range(self._limbs):
            places[:, limb : limb + self._limbs] += sums[:, limb].astype(np.int64)
        worth = np.array([1 << _LIMB_BITS * place for place in range(places.shape[1])], object)
        joined: Array = places.astype(object) @ worth
        return joined


class SharedMatrix:
    """This party's shares of every entry. Products come back with the bits of both factors."""

    def __init__(self, arithmetic: Arithmetic, shares: LimbMatrix) -> None:
        self._mpc, self._integers, self._shares = arithmetic.mpc, arithmetic.integers, shares

    @classmethod
    async def pool(cls, arithmetic: Arithmetic, roster: Roster, own_rows: Callable[[Ints], Floats]) -> Self:
        """Round and share every row in full, zeros too, so that the messages depend on the roster alone."""
        mpc, size = arithmetic.mpc, len(roster.nodes)
        shares = LimbMatrix(size, -(-arithmetic.integers.field.modulus.bit_length() // _LIMB_BITS))
        owned = [roster.owned_by(party) for party in roster.parties]

        def deal(sender: int, rows: Ints) -> Secret:
            if sender == mpc.pid:
                return mpc.input(arithmetic.known(np.rint(own_rows(rows)).astype(np.int64)), senders=sender)
            return mpc.input(arithmetic.integers.array(shape=(len(rows), size)), senders=sender)

        with progress.task("Sharing rows", size) as advance:
            for span in spans(max(map(len, owned)), max(1, _ENTRIES_PER_MESSAGE // size)):
                dealt = [
                    (rows[span], deal(sender, rows[span]))
                    for sender, rows in enumerate(owned)
                    if len(rows[span])
                ]
                for rows, block in dealt:
                    shares.set_rows(rows, (await mpc.gather(block)).value)
                    advance(len(rows))
        return cls(arithmetic, shares)

    async def times(self, vector: Secret) -> Secret:
        return await self._product(self._shares.times, vector)

    async def transposed_times(self, vector: Secret) -> Secret:
        return await self._product(self._shares.transposed_times, vector)

    async def _product(self, multiply: Callable[[Array], Array], vector: Secret) -> Secret:
        field: Any = self._integers.field
        share = await self._mpc.gather(vector)
        product = field.array(multiply(share.value % field.modulus))
        return self._mpc._reshare(self._integers.array(product))
