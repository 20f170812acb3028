"""What every command shares: the run options, the layout of its help, and the guarding of its files."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import click

from linkkit._runtime import files, resources
from linkkit._runtime.no_pandas import hide_pandas_from_arrow
from linkkit.cli import config, messages
from linkkit.cli.options import OUTPUT, OWN, RUNNING, Bundle, Single, option, section_of
from linkkit.cli.values import BASENAME, POSITIVE
from linkkit.options import STDIN

COMMAND_CONTEXT = "linkkit.context"
"""The key in `Context.meta` of the context of the command that is running."""
# Many commands share these headings, so they come after a command's own.
_SHARED = (OUTPUT, "Choosing links", "Reading input files", "Running on Spark", RUNNING)


class _WithRunOptions(click.Command):
    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params += _run_options()

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)
        for heading, records in records_by_heading(ctx).items():
            with formatter.section(heading):
                formatter.write_dl(records)


def records_by_heading(context: click.Context) -> dict[str, list[tuple[str, str]]]:
    """The flags and the help of a command's options, under the headings that have any."""
    sections: dict[str, list[tuple[str, str]]] = {OWN: []}
    for one in context.command.get_params(context):
        if isinstance(one, click.Option):
            # click's own text adds a range, such as [0<=x<=4611686018427387904].
            flags, _ = one.get_help_record(context) or ("", "")
            if one.default is not None:  # the --no- form of a plain flag matters only beside a config file
                flags = flags.partition(" / --no-")[0]
            text = f"{one.help or ''}{'  [required]' if one.required else ''}"
            sections.setdefault(section_of(one), []).append((flags, text))
    headings = (*(heading for heading in sections if heading not in _SHARED), *_SHARED)
    return {heading: sections[heading] for heading in headings if sections.get(heading)}


class Group(_WithRunOptions, click.Group):
    """A group of commands that takes the run options."""


class Command(_WithRunOptions):
    """A command that takes the run options, and whose outputs are guarded and committed together."""

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta[COMMAND_CONTEXT] = ctx
        given = ctx.meta.get
        if not ctx.params.get("master"):  # Spark is the one user of pandas
            hide_pandas_from_arrow()
        inputs, outputs = self._paths(ctx)
        if inputs.count(STDIN) > 1:  # the second would read nothing, and pass for an empty file
            raise click.UsageError("Only one input can be standard input.", ctx)
        with (
            messages.showing(ctx, bool(given("verbose")), bool(given("quiet"))),
            resources.limits(given("threads"), given("memory")),
            files.transaction([STDIN, *inputs]),
        ):
            files.check_outputs(outputs)
            return super().invoke(ctx)

    def _paths(self, ctx: click.Context) -> tuple[list[str], list[str]]:
        """The command's inputs and outputs. A path is an input, unless it is under the Output heading."""
        inputs = config.files_in_force(ctx)
        outputs: list[str] = []
        for parameter in self.params:
            if isinstance(parameter.type, click.Path) and parameter.type is not BASENAME:
                is_standard = not {"-o", "graph"}.isdisjoint(parameter.opts)  # these are `-` if left out
                value = ctx.params.get(str(parameter.name)) or ("-" if is_standard else ())
                paths = outputs if section_of(parameter) == OUTPUT else inputs
                paths.extend([value] if isinstance(value, str) else value)
        return inputs, outputs


def _run_options() -> list[click.Parameter]:
    """The options that may stand before the command's name or after it."""

    def remember(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
        name = str(parameter.name)
        is_typed = ctx.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        if is_typed or (value and name not in ctx.meta):
            ctx.meta[name] = value

    run = functools.partial(option, section=RUNNING, expose_value=False, callback=remember)
    from_files = f"Read defaults from this TOML file, after any in ${config.VARIABLE}."
    options = [
        run("--config PATH", from_files, multiple=True, is_eager=True, callback=config.read_files),
        run("--threads N", "Default: the cores this process may use.", type=POSITIVE),
        run("--memory SIZE", "Budget, such as 4G. Default: 60% of what this process may use."),
        run("-v --verbose", "Say what is being done."),
        run("-q --quiet", "Drop warnings and progress bars."),
    ]
    return [parameter for one in options for parameter in one.parameters(one.name)]


def command(function: Callable[..., None]) -> Command:
    """The command that is named after a function. Its docstring is the help, and its defaults the options."""
    signature = inspect.signature(function).parameters.values()
    declared = [one for one in signature if isinstance(one.default, Single | Bundle)]

    def call(**given: Any) -> None:
        function(**{one.name: one.default.value(one.name, given) for one in declared})

    parameters = [found for one in declared for found in one.default.parameters(one.name, one.annotation)]
    return Command(function.__name__, callback=call, params=parameters, help=_help(function.__doc__ or ""))


def _help(docstring: str) -> str:
    """The docstring as click takes it. It ends with the examples, each after a `$`."""
    text, *examples = inspect.cleandoc(docstring).split("\n$ ")
    heading = "\n\b\nExamples:" if len(examples) > 1 else "\n\b\nExample:"
    return text + "\n  ".join([heading, *examples]) if examples else text


wait_option = option("--wait", "Wait for another writer, rather than exit with 75.")
