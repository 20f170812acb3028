"""`linkkit compile` leaves nothing to compile, even for a user who cannot write to the install."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# In a process of its own, because other tests call kernels with types that no command uses.
COMPILE_THEN_WORK = """
import importlib, json, os, pathlib, sys
import linkkit
from linkkit._runtime import tuning
from linkkit._runtime.jit import Kernel, cache
from linkkit.cli.main import run
from linkkit.rank import harmonic
from linkkit.structure import triangles

package, kernels = pathlib.Path(linkkit.__file__).parent, {}
for path in package.rglob("*.py"):
    if "@kernel" in path.read_text():
        module = importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
        found = (one for one in vars(module).values() if isinstance(one, Kernel))
        kernels |= {f"{one.__module__}.{one.__name__}": one for one in found}

def names():
    return {cache.name_for(one.function, types) for one in kernels.values() for types in one.loaded}

assert run(["compile"]) == 0
compiled = set(os.listdir(cache.folders()[-1]))
stems = {name.rpartition("-")[0] for name in compiled}
helpers = {name for one in kernels.values() for name in one.function.__code__.co_names}
uncovered = [name for name, one in kernels.items() if one.__name__ not in stems | helpers]

harmonic._KERNEL_WORK = triangles._KERNEL_LINKS = harmonic.EXACT_NODES = 0
with tuning.forcing_kernels():
    for line in sys.argv[1:]:
        assert run(line.split()) == 0, line
late = sorted(names() - compiled)
pathlib.Path("found.json").write_text(json.dumps({"uncovered": uncovered, "late": late}))
"""
GRAPHS = [
    "crawl.tsv",
    "crawl.lk",
    "crawl.lk --undirected",
    "crawl.lk --level host",
    "numbers.tsv",
    "g.graph",
    "g.lkz",
]
COMMANDS = [
    "generate --pages 400 -o crawl.tsv",
    "generate --pages 400 --numbers -o numbers.tsv",
    "ingest crawl.tsv --into crawl.lk",
    f"ingest {ROOT}/sample_graphs/crawl.tsv.gz --into crawl.lk",
    "compress crawl.tsv -o g",
    "compress crawl.tsv -o g.lkz",
    "compress crawl.lk -o h",
    "compress numbers.tsv -o n",
    "links n.graph 1",
    "links n.graph 1 --in",
    *(f"{name} {graph}" for name in ("pagerank", "hits", "harmonic", "triangles") for graph in GRAPHS),
    *(f"{name} {graph} --weighted" for name in ("pagerank", "hits") for graph in GRAPHS[:2]),
    "td-pagerank crawl.lk",
    "select crawl.lk -n 10",
    "compact crawl.lk",
]


def python(code, *arguments, folder, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT), **variables}
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_kernel_is_compiled_for_the_types_that_commands_give_it(tmp_path):
    python(COMPILE_THEN_WORK, *COMMANDS, folder=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert json.loads((tmp_path / "found.json").read_text()) == {"uncovered": [], "late": []}


# Permissions do not stop root, who may be running the tests, so `os.access` gives the answer that they would.
TWICE = """
import os, sys
from linkkit._runtime.jit import kernel
if sys.argv[1] == "read-only":
    access = os.access
    os.access = lambda path, mode: "install" not in path.parts and access(path, mode)

@kernel
def twice(number):
    return 2 * number

assert twice(eval(sys.argv[2])) == 4
print("loaded" if "numba" not in sys.modules else "compiled", end="")
"""


@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_is_read_and_what_it_lacks_is_kept_in_the_users_cache(tmp_path, has_home):
    (tmp_path / "twice.py").write_text(TWICE)
    (tmp_path / "file").touch()
    home = tmp_path / ("home" if has_home else "file")
    places = {"NUMBA_CACHE_DIR": str(tmp_path / "install"), "XDG_CACHE_HOME": str(home / "cache")}

    def call(*arguments):
        return python("import twice", *arguments, folder=tmp_path, **places)

    assert call("writable", "2") == "compiled"
    installed = sorted((tmp_path / "install").rglob("*"))
    assert call("read-only", "2") == "loaded"
    assert call("read-only", "2.0") == "compiled"
    assert call("read-only", "2.0") == ("loaded" if has_home else "compiled")
    assert sorted((tmp_path / "install").rglob("*")) == installed


SCALED = """
import sys
from linkkit._runtime.jit import kernel

FACTOR = int(sys.argv[1])

@kernel
def helper(number):
    return FACTOR * number

@kernel
def scaled(number):
    return helper(number)

print(scaled(7), "numba" in sys.modules, end="")
"""


def test_a_kernel_is_compiled_again_if_a_helpers_constant_changes_or_its_file_is_damaged(tmp_path):
    def call(factor):
        return python(SCALED, factor, folder=tmp_path, NUMBA_CACHE_DIR=str(tmp_path))

    assert [call("2"), call("2")] == ["14 True", "14 False"]
    (kept,) = (tmp_path / "kernels").iterdir()
    assert call("3") == "21 True"
    kept.write_bytes(kept.read_bytes()[:-1])
    assert [call("2"), call("2")] == ["14 True", "14 False"]
