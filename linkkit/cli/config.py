"""Defaults for options, read from TOML files that have a table for each command."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import Any

import click

from linkkit._runtime.files.guard import CRAWL_CONFIG
from linkkit.cli.options import OUTPUT, section_of
from linkkit.errors import UsageError

VARIABLE = "LINKKIT_CONFIG"
# These commands make or describe a selection, so they must see the options that it is made with.
_SELECTING = ("crawl", "explain", "status")
_COMMAND_LINE_ONLY = ("config", "help", "yes")

Setting = tuple[click.Option, object]


def read_files(context: click.Context, _parameter: click.Parameter, paths: tuple[str, ...]) -> None:
    """The callback of `--config`."""
    context.meta["given_config"] = [*context.meta.get("given_config", ()), *paths]
    if not isinstance(context.command, click.Group) and not context.resilient_parsing:
        context.default_map = defaults_for(context)


def read_folder_config(context: click.Context, parameter: click.Parameter, folder: str) -> str:
    """The callback of an eager argument that may name a crawl's folder."""
    context.meta["folder"] = folder
    read_files(context, parameter, ())
    return folder


def files_in_force(context: click.Context) -> list[str]:
    """The environment's files, then that of a crawl's folder, then those in `--config`."""
    named = [name for name in os.environ.get(VARIABLE, "").split(os.pathsep) if name]
    given, folder = context.meta.get("given_config", []), context.meta.get("folder")
    if folder and os.path.isfile(own := os.path.join(folder, CRAWL_CONFIG)) and own not in named + given:
        named.append(own)
    return [*named, *given]


def defaults_for(context: click.Context) -> dict[str, object]:
    """The running command's defaults, by parameter name. A later file wins, key by key.

    Every table is checked, so that a slip shows now and not on the night when its command first runs.
    """
    root, running = context.find_root(), ".".join(context.command_path.split()[1:])
    own, inherited = {}, {}
    for path in files_in_force(context):
        for table, (option, value) in _settings(path, _parse(path), root.command, "", root):
            if table == running:
                own[str(option.name)] = value
            elif table == "select" and running in _SELECTING and section_of(option) != OUTPUT:
                same = _keys(context.command).get(option.opts[0].lstrip("-"))
                if same and section_of(same) != OUTPUT:
                    inherited[str(same.name)] = value
    return inherited | own


def _parse(path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def _settings(
    path: str, table: dict[str, Any], command: click.Command, place: str, root: click.Context
) -> Iterator[tuple[str, Setting]]:
    """The settings in a command's table. The table of a group holds its commands' tables."""
    for key, value in table.items():
        inner = f"{place}.{key}" if place else key
        if not isinstance(command, click.Group):
            yield place, _setting(path, f"{path}, [{place}]", command, key, value)
        elif not isinstance(value, dict):
            raise UsageError(f"{path}: '{key}' must stand under the name of a command, such as [select]")
        elif member := command.get_command(root, key):
            yield from _settings(path, value, member, inner, root)
        else:
            hint = _nearest(key, command.list_commands(root))
            raise UsageError(f"{path}: [{inner}] is not a command{hint}")


def _setting(path: str, where: str, command: click.Command, key: str, value: object) -> Setting:
    keys, flag = _keys(command), key.replace("_", "-")
    if flag not in keys:
        raise UsageError(f"{where}: '{key}' is not an option of this command{_nearest(flag, keys)}")
    option = keys[flag]
    if option.is_flag:
        if not isinstance(value, bool):
            raise UsageError(f"{where}: {key} must be true or false, without quotes")
        return option, value != (f"--{flag}" in option.secondary_opts)
    try:
        if option.multiple:
            values = value if isinstance(value, list) else [value]
            return option, [_as_typed(path, option, one) for one in values]
        return option, _as_typed(path, option, value)
    except click.BadParameter as error:
        raise UsageError(f"{where}: {key}: {error.message}") from None


def _as_typed(path: str, option: click.Option, value: object) -> str:
    """The value as it would stand on a command line, so that it means the same and gets the same checks."""
    if isinstance(value, bool | list | dict):
        raise click.BadParameter("it takes one number, or one text in quotes")
    text = value.isoformat() if isinstance(value, date) else str(value)
    if isinstance(option.type, click.Path) and text != "-" and "://" not in text:
        text = os.path.join(os.path.dirname(path), os.path.expanduser(text))
    option.type.convert(text, None, None)
    return text


def _keys(command: click.Command) -> dict[str, click.Option]:
    return {
        flag.lstrip("-"): option
        for option in command.params
        if isinstance(option, click.Option) and option.name not in _COMMAND_LINE_ONLY
        for flag in (*option.opts, *option.secondary_opts)
    }


def _nearest(word: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean '{match}'?" for match in difflib.get_close_matches(word, list(known), 1))
