"""What every command shares: the run options, and a way to pass a group of options as one object."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

from linkkit._runtime import files, resources
from linkkit._runtime.no_pandas import hide_pandas_from_arrow
from linkkit.cli import messages
from linkkit.cli.values import SIZE
from linkkit.options import STDIN

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

OUTPUT_SECTION = "Output"
"""A path option under this heading is an output. Every other path parameter is an input."""
RUNNING = "linkkit.running"
"""The key in `Context.meta` of the context of the command that is running."""


class Option(click.Option):
    """An option that `--help` lists under a heading."""

    def __init__(self, *args: Any, section: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.section = section


class Command(click.Command):
    """A command that takes the run options, and whose outputs are guarded and committed together."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params += run_options()

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta[RUNNING] = ctx
        given = ctx.meta.get
        if not ctx.params.get("master"):  # Spark is the one user of pandas
            hide_pandas_from_arrow()
        inputs, outputs = self._paths(ctx)
        with (
            messages.showing(ctx, bool(given("verbose")), bool(given("quiet"))),
            resources.limits(given("threads"), given("memory")),
            files.transaction(inputs),
        ):
            files.check_outputs(outputs)
            return super().invoke(ctx)

    def _paths(self, ctx: click.Context) -> tuple[list[str], list[str]]:
        """The inputs and the outputs that the command line names. `-` is a standard stream."""
        inputs, outputs = [STDIN], []
        for parameter in self.params:
            if isinstance(parameter.type, click.Path):
                value = ctx.params.get(str(parameter.name)) or ("-" if "-o" in parameter.opts else ())
                is_output = getattr(parameter, "section", None) == OUTPUT_SECTION
                (outputs if is_output else inputs).extend([value] if isinstance(value, str) else value)
        return inputs, outputs

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def run_options() -> list[click.Parameter]:
    """They may stand before the command's name or after it."""

    def remember(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
        if value:
            ctx.meta[str(parameter.name)] = value

    run = functools.partial(Option, section="Running", expose_value=False, callback=remember)
    return [
        run(
            ["--threads"],
            type=click.IntRange(1),
            metavar="N",
            help="Default: the cores this process may use.",
        ),
        run(["--memory"], type=SIZE, help="Budget, such as 4G. Default: 60% of what this process may use."),
        run(["-v", "--verbose"], is_flag=True, help="Say what is being done."),
        run(["-q", "--quiet"], is_flag=True, help="Drop warnings and progress bars."),
    ]


wait_option = click.option("--wait", is_flag=True, help="Wait for another writer, rather than exit with 75.")


def section(heading: str) -> Callable[..., Decorator]:
    """`click.option` for the options under one heading."""
    return functools.partial(click.option, cls=Option, section=heading)


def bundle(name: str, cls: type, *options: Decorator) -> Decorator:
    """Declare `options`, and pass those that are fields of the dataclass `cls` as one argument, `name`.

    An option that was not given leaves the field at its default.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def bundled(**arguments: Any) -> Any:
            values = {field.name: arguments.pop(field.name, None) for field in dataclasses.fields(cls)}
            given = {field: value for field, value in values.items() if value is not None}
            return function(**arguments, **{name: cls(**given)})

        return stack(*options)(bundled)

    return decorate


def stack(*decorators: Decorator) -> Decorator:
    """Several decorators as one, in the order in which they would be written."""
    return lambda function: functools.reduce(
        lambda inner, outer: outer(inner), reversed(decorators), function
    )
