"""Rewording the library's messages for the command line: parameters become flags.

The library writes "`refetch_after` needs fetch times" and "pass `policy='bfs'`". A user of the command
line reads "--refetch-after needs fetch times" and "pass --policy bfs".
"""

import ast
import re
import shlex
from collections.abc import Iterator
from itertools import chain

import click

_PARAMETER = re.compile(r"`([a-z][a-z0-9_]*)(?:=([^`]+))?`")


def with_flags(message: str, context: click.Context) -> str:
    """Write each backticked parameter as its flag. Other backticked text, such as a user's, is unchanged."""

    def reword(match: re.Match[str]) -> str:
        # The running command comes first, since two commands may spell one parameter differently.
        root = context.find_root()
        options = chain(_options(context.command, root), _options(root.command, root))
        option = next((option for option in options if match[1] in _names(option)), None)
        return match[0] if option is None else _as_typed(option, match[2])

    return _PARAMETER.sub(reword, message)


def _options(command: click.Command | None, root: click.Context) -> Iterator[click.Option]:
    """The options of a command and, if it is a group, of its members."""
    yield from (one for one in getattr(command, "params", ()) if isinstance(one, click.Option))
    if isinstance(command, click.Group):
        for name in command.list_commands(root):
            yield from _options(command.get_command(root, name), root)


def _names(option: click.Option) -> set[str | None]:
    return {option.name, *(flag[2:].replace("-", "_") for flag in option.opts if flag.startswith("--"))}


def _as_typed(option: click.Option, literal: str | None) -> str:
    flag = option.opts[0]
    if literal is None or literal == "True":
        return flag
    if literal == "False":
        return option.secondary_opts[0] if option.secondary_opts else f"no {flag}"
    try:
        value = ast.literal_eval(literal)
    except (ValueError, SyntaxError):  # a placeholder, as in `encoding=NAME`
        return f"{flag} {literal}"
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag} {shlex.quote(str(one))}" for one in values)
