"""Kernels are loaded only where they can run."""

import subprocess
import sys

import pytest
from llvmlite import binding as llvm

from linkkit._runtime.jit import cache

# What systemd's MemoryDenyWriteExecute does. A process cannot undo it, so it is done in a new one.
HARDENED = """
import ctypes, sys
from linkkit._runtime import tuning
from linkkit.cli.main import run
from linkkit.rank.solvers import sums
from linkkit.structure import triangles

PR_SET_MDWE = 65
if sys.platform != "linux" or ctypes.CDLL(None).prctl(PR_SET_MDWE, 1, 0, 0, 0):
    sys.exit(77)
tuning.foresee(100)
sums.TUNED_SIZE = triangles._KERNEL_LINKS = 0
sys.exit(run(sys.argv[1:]))
"""


def hardened(*arguments):
    done = subprocess.run([sys.executable, "-c", HARDENED, *arguments], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("this system cannot forbid executable memory")
    return done


def test_the_plain_paths_run_where_memory_cannot_be_made_executable(linkkit):
    linkkit("generate", "--pages", 3000, "--numbers", "-o", "g.tsv")
    for command in ("pagerank", "triangles"):
        assert hardened(command, "g.tsv").stdout == linkkit(command, "g.tsv").out
    refused = hardened("compress", "g.tsv", "-o", "g.lkz")
    assert refused.returncode == 1 and "MemoryDenyWriteExecute" in refused.stderr


@pytest.mark.parametrize(("chosen", "keys"), [("", 2), ("generic", 1)])
def test_the_key_holds_the_features_that_the_code_is_compiled_for(monkeypatch, chosen, keys):
    monkeypatch.setenv("NUMBA_CPU_NAME", chosen)
    monkeypatch.delenv("NUMBA_CPU_FEATURES", raising=False)
    monkeypatch.setattr(llvm, "get_host_cpu_name", lambda: "generic")
    found = set()
    for has_feature in (False, True):
        monkeypatch.setattr(llvm, "get_host_cpu_features", lambda has=has_feature: llvm.FeatureMap(sve=has))
        found.add(cache._toolchain.__wrapped__())
    assert len(found) == keys
