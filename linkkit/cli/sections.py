"""The headings under which `--help` lists a command's options."""

from collections.abc import Iterable
from typing import Any

import click

OWN, OUTPUT, RUNNING = "Options", "Output", "Running"
# Many commands share these, so they come after a command's own.
_SHARED = (OUTPUT, "Choosing links", "Reading input files", "Running on Spark", RUNNING)


class SectionOption(click.Option):
    """An option that `--help` lists under a heading."""

    def __init__(self, *args: Any, section: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.section = section


def section_of(parameter: click.Parameter) -> str:
    return getattr(parameter, "section", RUNNING if "--help" in parameter.opts else OWN)


def is_output(parameter: click.Parameter) -> bool:
    return section_of(parameter) == OUTPUT


def add_negation(parameter: click.Parameter) -> None:
    """Give a flag a `--no-` form, which turns off what a config file has turned on."""
    if isinstance(parameter, click.Option) and parameter.is_bool_flag and not parameter.secondary_opts:
        parameter.secondary_opts = [f"--no-{flag[2:]}" for flag in parameter.opts if flag.startswith("--")]


def write_options(
    parameters: Iterable[click.Parameter], context: click.Context, formatter: click.HelpFormatter
) -> None:
    sections: dict[str, list[tuple[str, str]]] = {OWN: []}
    for parameter in parameters:
        if isinstance(parameter, click.Option) and not parameter.hidden:
            sections.setdefault(section_of(parameter), []).append(_help_record(parameter, context))
    for heading in (*(heading for heading in sections if heading not in _SHARED), *_SHARED):
        if sections.get(heading):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])


def _help_record(option: click.Option, context: click.Context) -> tuple[str, str]:
    """click's own record ends in a range such as [0<=x<=4611686018427387904], which helps nobody."""
    flags, _ = option.get_help_record(context) or ("", "")
    if option.default is not None:  # the --no- form of a plain flag matters only beside a config file
        flags = flags.partition(" / --no-")[0]
    return flags, f"{option.help or ''}{'  [required]' if option.required else ''}"
