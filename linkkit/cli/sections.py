"""The headings under which `--help` lists a command's options."""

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
        if self.is_bool_flag and not self.secondary_opts and not self.is_eager:
            # A flag's `--no-` form turns off what a config file has turned on.
            self.secondary_opts = [f"--no-{flag[2:]}" for flag in self.opts if flag.startswith("--")]


def section_of(parameter: click.Parameter) -> str:
    return getattr(parameter, "section", RUNNING if "--help" in parameter.opts else OWN)


def is_output(parameter: click.Parameter) -> bool:
    return section_of(parameter) == OUTPUT


Record = tuple[str, str]
"""An option's flags and its help."""


def records_by_heading(context: click.Context) -> dict[str, list[Record]]:
    """The options of the context's command, under the headings that have any, in the order of the help."""
    sections: dict[str, list[Record]] = {OWN: []}
    for parameter in context.command.get_params(context):
        if isinstance(parameter, click.Option):
            sections.setdefault(section_of(parameter), []).append(_help_record(parameter, context))
    headings = (*(heading for heading in sections if heading not in _SHARED), *_SHARED)
    return {heading: sections[heading] for heading in headings if sections.get(heading)}


def write_options(sections: dict[str, list[Record]], formatter: click.HelpFormatter) -> None:
    for heading, records in sections.items():
        with formatter.section(heading):
            formatter.write_dl(records)


def _help_record(option: click.Option, context: click.Context) -> Record:
    """An option's flags and help, without the range that click adds, such as [0<=x<=4611686018427387904]."""
    flags, _ = option.get_help_record(context) or ("", "")
    if option.default is not None:  # the --no- form of a plain flag matters only beside a config file
        flags = flags.partition(" / --no-")[0]
    return flags, f"{option.help or ''}{'  [required]' if option.required else ''}"
