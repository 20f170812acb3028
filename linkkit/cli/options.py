"""Declaring options as the defaults of a command's parameters, as Typer does.

    since: datetime | None = option("--since TIME", "Only the pages changed since then.")

An option is written as `--help` shows it. Its placeholder gives the type of its value, and with none it is a
flag. A parameter annotated with a `Literal` takes those choices, and one that is a tuple repeats. In the
help, `$choices` and `$default` stand for the option's own. Other keywords go to click.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from string import Template
from typing import Any, Literal, get_args, get_origin

import click

from linkkit.cli import values

OWN, OUTPUT, RUNNING = "Options", "Output", "Running"  # headings in `--help`
_TYPES = {
    **dict.fromkeys(("PATH", "FILE", "GRAPH", "STORE", "SELECTION"), values.FILE),
    **dict.fromkeys(("N", "K"), values.COUNT),
    **{kind.name.upper(): kind for kind in (values.SIZE, values.DURATION, values.SHARE, values.TIME)},
    "NODE": values.NODE,
}


class SectionOption(click.Option):
    """An option that `--help` lists under a heading."""

    def __init__(self, *args: Any, section: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.section = section
        if self.is_bool_flag and not self.secondary_opts and not self.is_eager:
            # A flag's `--no-` form turns off what a config file has turned on.
            self.secondary_opts = [f"--no-{flag[2:]}" for flag in self.opts if flag.startswith("--")]


def section_of(parameter: click.Parameter) -> str:
    return getattr(parameter, "section", RUNNING if "--help" in parameter.opts else OWN)


@dataclass(frozen=True)
class Single:
    """One option or, if it has no flags, one argument."""

    name: str
    flags: list[str]
    settings: dict[str, Any]

    def parameters(self, name: str, annotation: Any = None, default: Any = None) -> list[click.Parameter]:
        """`default` is that of the dataclass field which the option fills, if any."""
        settings = dict(self.settings)
        for kind in (annotation, *get_args(annotation)):
            if get_origin(kind) is Literal:
                settings["type"] = click.Choice(get_args(kind))
        if not self.flags:
            return [click.Argument([name], **settings)]
        if not settings.keys() & {"type", "metavar"}:
            settings["is_flag"] = True
        settings.setdefault("multiple", get_origin(annotation) is tuple)
        choices = ", ".join(getattr(settings.get("type"), "choices", ()))
        default = settings.get("default", default)
        settings["help"] = Template(settings["help"]).safe_substitute(choices=choices, default=default)
        return [SectionOption([*self.flags, name], **settings)]

    def value(self, name: str, given: Mapping[str, Any]) -> Any:
        return given[name]


@dataclass(frozen=True)
class Bundle:
    """Several options that a command gets as one object. One that was not given is left at its default."""

    name: str
    cls: type
    members: tuple["Single | Bundle", ...]

    def parameters(self, *_: Any) -> list[click.Parameter]:
        fields, found = getattr(self.cls, "__dataclass_fields__", {}), []
        for member in self.members:
            field = fields.get(member.name)
            found += member.parameters(member.name, field and field.type, field and field.default)
        return found

    def value(self, _name: str, given: Mapping[str, Any]) -> Any:
        fields = {member.name: member.value(member.name, given) for member in self.members}
        return self.cls(**{name: value for name, value in fields.items() if value is not None})


def option(usage: str, help: str, name: str = "", section: str = OWN, **settings: Any) -> Any:
    """In a bundle, it fills the field `name`, which by default is spelled as its longest flag is."""
    flags = [word for word in usage.split() if word.startswith("-")]
    name = name or max(flags, key=len).partition("/")[0].lstrip("-").replace("-", "_")
    placeholder = {} if usage.endswith(flags[-1]) else _placeholder(usage.split()[-1])
    return Single(name, flags, placeholder | settings | {"help": help, "section": section})


def argument(usage: str, name: str = "", **settings: Any) -> Any:
    """As in the line of usage, `[NODE]` may be left out and `NODE...` repeats."""
    shape = {"required": not usage.startswith("["), "nargs": -1 if usage.endswith("...") else 1}
    return Single(name or usage.strip("[].").lower(), [], _placeholder(usage) | shape | settings)


def bundle(cls: type, *members: Single | Bundle, name: str = "") -> Any:
    return Bundle(name, cls, members)


def section(heading: str) -> partial[Any]:
    """`option`, for the options under one heading."""
    return partial(option, section=heading)


def _placeholder(word: str) -> dict[str, Any]:
    kind = _TYPES.get(word.strip("[]."))
    return {"metavar": word} | ({"type": kind} if kind else {})
