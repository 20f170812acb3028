"""Writable arrays that move to mapped files when the budget is used up."""

import weakref

import pytest

from linkkit._runtime import arrays, resources
from linkkit._runtime.arrays import zeros
from linkkit.errors import LinkkitError


def test_arrays_spill_only_while_others_hold_the_memory(monkeypatch):
    monkeypatch.setattr(arrays, "_in_memory", weakref.WeakValueDictionary())
    with resources.limits(memory=3 << 20):
        held, spilled = zeros(100_000), zeros(100_000)
        assert held.flags.owndata and not spilled.flags.owndata
        assert not spilled.any()
        spilled[-1] = 7
        assert spilled.sum() == 7
        del held
        assert zeros(len(spilled)).flags.owndata


def test_a_folder_that_takes_no_file_is_named(tmp_path):
    with (
        resources.limits(memory=1, scratch=tmp_path / "gone"),
        pytest.raises(LinkkitError, match="gone: cannot"),
    ):
        zeros(100_000)
