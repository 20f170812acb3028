"""linkkit as a library. The command line calls nothing else.

>>> from linkkit import api
>>> graph = api.load("sample_graphs/tiny.tsv")
>>> api.score(graph, "pagerank").to_table(limit=1)["node"].to_pylist()
['http://a.example/']

Nothing here exits. Failures raise `LinkkitError`, and warnings go to the `linkkit` logger.
"""

import ast
from importlib import import_module
from pathlib import Path

# A command should load only the modules that it uses. So the exports are declared once, in the stub that
# type checkers read, and each is imported when it is first asked for (PEP 562).
_MODULE_OF = {
    alias.name: statement.module
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
