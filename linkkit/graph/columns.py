"""Tables of numpy columns, in which a column that holds only its default takes no memory.

Those with a row for each page or fetch move to mapped files when the memory budget is small.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property, partial
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from linkkit._runtime.arrays import Array, Bools, Ints, Spool, run_starts, spans, spooled
from linkkit._runtime.resources import Share

BLOCK_ROWS = 1 << 18

MergeRule = Callable[[Array, Ints, Array], object]
"""Called as `ufunc.at` is. It combines values into an array that has one default for each group."""


def greatest(merged: Array, groups: Ints, values: Array) -> None:
    """Each group's greatest value. Unlike `np.maximum`, this works on bytes and strings too."""
    merged[groups] = values
    if (tied := np.flatnonzero(merged[groups] != values)).size:
        rivals = np.flatnonzero(np.isin(groups, groups[tied]))
        rivals = rivals[np.argsort(values[rivals])[::-1]]
        rivals = rivals[np.argsort(groups[rivals], kind="stable")]
        winners = rivals[run_starts(groups[rivals])]
        merged[groups[winners]] = values[winners]


def least(merged: Array, groups: Ints, values: Array) -> None:
    merged[groups] = values
    np.minimum.at(merged, groups, values)


def total(merged: Array, groups: Ints, values: Array) -> None:
    """Each group's sum, which stops at the largest number that the column can hold."""
    sums = np.zeros(len(merged), np.int64)
    np.add.at(sums, groups, values.astype(np.int64))
    merged[:] = np.minimum(sums, np.iinfo(merged.dtype).max)


@dataclass(frozen=True)
class ColumnSpec:
    dtype: DTypeLike
    default: Any = None
    merge: MergeRule = np.maximum.at
    """How the values that are not the default are combined when rows are merged."""

    def constant(self, length: int) -> Array:
        """The default `length` times, as a read-only view of one value."""
        return self._endless[:length]

    @cached_property
    def _endless(self) -> Array:
        """Slicing this is many times faster than broadcasting anew."""
        return np.broadcast_to(np.array(self.default, self.dtype), 1 << 48)

    def as_field(self) -> Any:
        return field(default=None, metadata={"spec": self})


def column(dtype: DTypeLike, default: int = 0, merge: MergeRule = np.maximum.at) -> Any:
    """Declare a column of a `Columns` table."""
    return ColumnSpec(dtype, default, merge).as_field()


@dataclass(frozen=True, eq=False, kw_only=True)
class Columns:
    """A subclass declares its columns. The first must be given, and any other may be left out."""

    def __post_init__(self) -> None:
        length = len(self)
        for name, spec in self.specs().items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, spec.constant(length))

    @classmethod
    @cache
    def specs(cls) -> dict[str, Any]:
        return {entry.name: entry.metadata["spec"] for entry in fields(cls)}

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self.specs()))))

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        return partial(type(self), **self.arrays), ()

    @property
    def arrays(self) -> dict[str, Array]:
        """The columns that were given, from which `cls(**arrays)` makes the table again."""
        first = next(iter(self.specs()))
        return {name: array for name, array in vars(self).items() if name == first or _is_stored(array)}

    def gives(self, *names: str) -> bool:
        """Whether any of these columns was given."""
        return not self.arrays.keys().isdisjoint(names)

    @classmethod
    def blank(cls, length: int) -> Self:
        name, spec = next(iter(cls.specs().items()))
        return cls(**{name: spec.constant(length).copy()})

    @classmethod
    def lean(cls, **arrays: Array) -> Self:
        """A table of these columns in their declared types, without those that hold only the default."""
        specs, first = cls.specs(), next(iter(cls.specs()))
        kept = {
            name: array.astype(specs[name].dtype, copy=False)
            for name, array in arrays.items()
            if name == first or _has_other_than(array, specs[name].default)
        }
        return cls(**kept)

    def updated(self, **arrays: Array) -> Self:
        return self.lean(**self.arrays | arrays)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        names = {name for part in parts for name in part.arrays}
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})

    def take(self, which: Array | slice) -> Self:
        return type(self)(**{name: array[which] for name, array in self.arrays.items()})

    def filtered(self, keep: Bools) -> Self:
        """`take(keep)` within the budget."""
        if keep.all():
            return self
        spool = ColumnsSpool(type(self))
        for block in spans(len(keep), BLOCK_ROWS):
            spool.append(self.take(block).take(keep[block]))
        return spool.finish()

    def spilled(self) -> Self:
        return type(self)(**{name: spilled(array) for name, array in self.arrays.items()})

    def with_rows(self, places: Ints, rows: Self) -> Self:
        """A copy that has these rows at these places. One column is in memory at a time."""

        def changed(name: str) -> Array:
            column = getattr(self, name).copy()
            column[places] = getattr(rows, name)
            return spilled(column)

        names = self.arrays | rows.arrays
        return type(self)(**{name: changed(name) for name in names}) if len(places) else self

    def scatter(self, places: Ints, length: int) -> Self:
        """A longer table that has these rows at `places`, and defaults elsewhere."""
        return self.blank(length).with_rows(places, self)

    def merged(self, groups: Ints, count: int) -> Self:
        """One row for each of `count` groups, with each column combined by its own rule."""
        return type(self)(**{name: self.merged_column(name, groups, count) for name in self.arrays})

    def merged_column(self, name: str, groups: Ints, count: int) -> Array:
        spec, values = self.specs()[name], getattr(self, name)
        merged: Array = spec.constant(count).copy()
        stated = values != spec.default
        spec.merge(merged, groups[stated], values[stated])
        return merged


C = TypeVar("C", bound=Columns)


class ColumnsSpool(Generic[C]):
    """A `Spool` of rows. A column that no part has stays left out."""

    def __init__(self, cls: type[C]) -> None:
        self._cls, self._length = cls, 0
        self._columns: dict[str, Spool | list[Array]] = {}

    def append(self, part: C) -> slice:
        """Add some rows, and return their place."""
        for name in part.arrays.keys() - self._columns.keys():
            spec = self._cls.specs()[name]
            self._columns[name] = [] if spec.dtype == object else Spool(spec.dtype)  # no file holds objects
            for block in spans(self._length, BLOCK_ROWS):
                self._columns[name].append(spec.constant(block.stop - block.start))
        for name, column in self._columns.items():
            column.append(getattr(part, name))
        self._length += len(part)
        return slice(self._length - len(part), self._length)

    def finish(self) -> C:
        columns = {
            name: column.finish() if isinstance(column, Spool) else np.concatenate(column)
            for name, column in self._columns.items()
        }
        return self._cls(**columns) if columns else self._cls.blank(0)


def spilled(array: Array) -> Array:
    """The same values, which are read-only if they had to be moved."""
    if array.nbytes <= Share.SPOOL.holds() or array.dtype == object or not array.flags.writeable:
        return array
    return spooled((array[block] for block in spans(len(array), BLOCK_ROWS)), array.dtype)


def looked_up(table: Array, column: Ints, highest: int) -> Array:
    """The table's entry for each value of a column. Values above the highest share its entry."""
    # A column that was left out is one value repeated by a stride of 0, on which numpy is slow.
    if column.strides == (0,) and len(column):
        return np.full(len(column), table[min(column[0], highest)])
    return table.take(np.minimum(column, highest))


def _has_other_than(array: Array, default: Any) -> bool:
    """The first few values mostly settle it."""
    return bool((array[:64] != default).any() or (array != default).any())


def _is_stored(array: Array) -> bool:
    return bool(array.strides[0] and len(array))
