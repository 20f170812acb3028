"""Kernels are called without numba, so every kind of argument and result must cross unharmed."""

from typing import NamedTuple

import numpy as np
import pytest

from linkkit._runtime.jit import kernel


class Settings(NamedTuple):
    negate: bool
    weights: np.ndarray
    span: tuple


@kernel
def weighted_sum(table, settings, offset, is_last):
    total = offset
    for row in range(settings.span[0], settings.span[1]):
        for column in range(table.shape[1]):
            total += table[row, column] * settings.weights[column]
    return is_last, -total if settings.negate else total, np.int32(len(table)), -1


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float64])
@pytest.mark.parametrize("step", [1, -2])
def test_arguments_and_results_are_those_of_plain_python(dtype, step):
    table = np.arange(60, dtype=dtype).reshape(6, 10)[::step, ::step]
    for flag in (False, np.True_):
        arguments = table, Settings(flag, np.linspace(0, 9, 10), (np.int32(1), 3)), 0.5, not flag
        assert weighted_sum(*arguments) == weighted_sum.function(*arguments)


@kernel
def copy(source, target):
    for place in range(0, len(source), len(target) - len(source) + 1):
        target[place] = source[place]


def test_a_kernel_that_raises_is_noticed():
    assert copy(np.ones(3), target := np.zeros(3)) is None
    assert target.all()
    with pytest.raises(RuntimeError, match="copy"):
        copy(np.ones(3), np.zeros(2))


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="cannot take"):
        copy([1.0], np.zeros(1))
