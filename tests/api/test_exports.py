"""What the package exports, and what importing it costs."""

import dataclasses
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import linkkit
from linkkit import api, errors
from linkkit.rank import SCORES


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_every_error_is_exported():
    for name, error in vars(errors).items():
        if isinstance(error, type) and issubclass(error, errors.LinkkitError):
            assert getattr(api, name) is getattr(linkkit, name) is error
            assert name in api.__all__ and name in linkkit.__all__


def test_every_type_that_a_function_takes_or_returns_is_exported():
    missing, known = set(), {getattr(getattr(api, name), "__name__", name) for name in api.__all__}
    for name in api.__all__:
        exported = getattr(api, name)
        if inspect.isfunction(exported):
            signature = str(inspect.signature(exported))
            for kind in re.findall(r"\blinkkit\.[\w.]+\.([A-Z]\w+)", signature):
                if kind not in known:
                    missing.add(f"{kind}, of {name}")
    assert not missing


def test_the_lists_of_names_are_whole():
    stub = runpy.run_path(Path(api.__file__).with_suffix(".pyi"))
    assert sorted(stub["__all__"]) == api.__all__ == dir(api)
    assert all(getattr(api, name) is stub[name] for name in api.__all__)
    assert all(getattr(linkkit, name) for name in linkkit.__all__)
    assert "pagerank" in dir(linkkit) and not hasattr(linkkit, "page_rank")


def test_each_score_is_a_function_with_the_keywords_and_defaults_of_its_command():
    defaults = {field.name: field.default for field in dataclasses.fields(api.ScoreOptions)}
    for name, score in SCORES.items():
        _graph, *keywords = inspect.signature(getattr(linkkit, name.replace("-", "_"))).parameters.values()
        assert {keyword.name for keyword in keywords} == set(score.parameters)
        for keyword in keywords:
            assert keyword.kind == keyword.KEYWORD_ONLY
            assert keyword.default in (defaults[keyword.name], keyword.empty)


def test_importing_the_package_loads_no_large_library():
    loaded = python("import linkkit, sys; print(*sys.modules)").stdout.split()
    assert {"numpy", "pyarrow", "scipy", "numba", "click"}.isdisjoint(loaded)


def test_a_function_loads_only_what_it_uses():
    loaded = python("from linkkit import api; import sys; api.load, api.select; print(*sys.modules)").stdout
    assert not re.search(r"linkkit\.(audit|evaluate|private|report|spark)\b", loaded)


def test_pairs_are_ranked_without_the_libraries_that_load_accepts():
    code = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "polars", "networkx"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import linkkit
print(linkkit.pagerank(linkkit.load([("a", "b")])))
"""
    assert re.search(r"\nb +0\.649", python(code).stdout)


def test_a_warning_is_shown_once_whether_or_not_logging_is_set_up():
    call = "import linkkit; linkkit.pagerank(linkkit.load([(1, 2)]), seeds=[1, 7, 8, 9])"
    for setup in ("", "import logging; logging.basicConfig(); "):
        assert python(setup + call).stderr.count("'7' is not in the graph, nor are 2 more") == 1


def test_the_command_line_shows_a_warning_once(tmp_path):
    (tmp_path / "links.tsv").write_text("a\tb\n")
    (tmp_path / "seeds.txt").write_text("a\nz\n")
    command = [sys.executable, "-m", "linkkit", "pagerank", "links.tsv", "--seeds", "seeds.txt"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr.startswith("linkkit: warning:") and len(done.stderr.splitlines()) == 1
