"""What every command shares: the run options, and the guarding of its inputs and outputs."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import click

from linkkit._runtime import files, resources
from linkkit._runtime.no_pandas import hide_pandas_from_arrow
from linkkit.cli import config, messages, sections
from linkkit.cli.options import Bundle, Single, option
from linkkit.cli.values import BASENAME, POSITIVE
from linkkit.options import STDIN

COMMAND_CONTEXT = "linkkit.context"
"""The key in `Context.meta` of the context of the command that is running."""


class _WithRunOptions(click.Command):
    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params += _run_options()

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)
        sections.write_options(sections.records_by_heading(ctx), formatter)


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
                paths = outputs if sections.is_output(parameter) else inputs
                paths.extend([value] if isinstance(value, str) else value)
        return inputs, outputs


def _run_options() -> list[click.Parameter]:
    """The options that may stand before the command's name or after it."""

    def remember(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
        name = str(parameter.name)
        is_typed = ctx.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        if is_typed or (value and name not in ctx.meta):
            ctx.meta[name] = value

    run = functools.partial(option, section=sections.RUNNING, expose_value=False, callback=remember)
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
    return Command(function.__name__, callback=call, params=parameters, help=function.__doc__)


wait_option = option("--wait", "Wait for another writer, rather than exit with 75.")
