"""Standard error: the library's messages, in the command line's words, and on a terminal its progress."""

import ast
import logging
import re
import shlex
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING

import click

from linkkit._runtime import progress
from linkkit._runtime.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

# Work that ends sooner than this never shows a bar.
_BAR_DELAY_SECONDS = 0.4
_PARAMETER = re.compile(r"`([a-z][a-z0-9_]*)(?:=([^`]+))?`")


def say(message: str) -> None:
    """One line on stderr. It may quote users' text, so control characters are spelled out."""
    print(f"linkkit: {printable(message)}", file=sys.stderr, flush=True)


def confirm(message: str) -> None:
    """Say that a command with no output is done, but only to a person or under -v: cron mails stderr."""
    level = logging.getLogger("linkkit").level
    if level <= logging.INFO or (level <= logging.WARNING and sys.stderr.isatty()):
        say(message)


def with_flags(message: str, context: click.Context) -> str:
    """Write each backticked parameter as its flag, so that `policy='bfs'` reads --policy bfs."""

    def reword(match: re.Match[str]) -> str:
        # The running command comes first, since two commands may spell one parameter differently.
        root = context.find_root()
        for option in chain(_options(context.command, root), _options(root.command, root)):
            if match[1] == option.name or f"--{match[1].replace('_', '-')}" in option.opts:
                return _as_typed(option, match[2])
        return match[0]  # no parameter, but perhaps a user's text

    return _PARAMETER.sub(reword, message)


def _options(command: click.Command | None, root: click.Context) -> Iterator[click.Option]:
    """The options of a command and, if it is a group, of its members."""
    yield from (one for one in getattr(command, "params", ()) if isinstance(one, click.Option))
    if isinstance(command, click.Group):
        for name in command.list_commands(root):
            yield from _options(command.get_command(root, name), root)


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


@contextmanager
def showing(context: click.Context, verbose: bool, quiet: bool) -> Iterator[None]:
    """Show warnings, more under `verbose` or none under `quiet`, and progress bars on a terminal."""
    logger, handler = logging.getLogger("linkkit"), _Handler(context)
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, handler)
        logger.setLevel(logging.ERROR if quiet else logging.INFO if verbose else logging.WARNING)
        logger.addHandler(handler)
        if sys.stderr.isatty() and not quiet:
            stack.enter_context(progress.reporting(_Bars().task))
        yield


class _Handler(logging.Handler):
    def __init__(self, context: click.Context) -> None:
        super().__init__()
        self._context, self._warned = context, set[str]()

    def emit(self, record: logging.LogRecord) -> None:
        message = with_flags(record.getMessage(), self._context)
        if record.levelno < logging.WARNING:
            say(message)
        elif message not in self._warned:  # each round of a crawl may give the same warning
            self._warned.add(message)
            say(f"warning: {message}")


class _Bars:
    """Bars that are on screen only while tasks run, so that they never mix with a command's output."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        with ExitStack() as stack:
            bars = self._bars or stack.enter_context(self._display())
            task = bars.add_task("".join(filter(str.isprintable, description)), total=total)
            stack.callback(bars.remove_task, task)
            yield lambda amount: bars.advance(task, amount)

    @contextmanager
    def _display(self) -> Iterator["Progress"]:
        from rich import progress as rich
        from rich.console import Console

        self._bars = bars = rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.TaskProgressColumn(),
            rich.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        timer = threading.Timer(_BAR_DELAY_SECONDS, bars.start)
        timer.start()
        try:
            yield bars
        finally:
            timer.cancel()
            timer.join()
            if bars.live.is_started:
                bars.stop()
            self._bars = None
