"""The entry point: finds the command, and turns whatever ends it into a message and an exit status."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import click

from linkkit import __version__, errors
from linkkit.cli import commands, messages, signals
from linkkit.cli.base import COMMAND_CONTEXT, Group
from linkkit.cli.options import RUNNING, SectionOption
from linkkit.rank import SCORES

_STATUS_OF: dict[type[errors.LinkkitError], int] = {
    errors.UsageError: 2,
    errors.StoreDamagedError: 3,
    errors.NotConvergedError: 4,
    errors.StoreBusyError: 75,
}
_TASKS = {
    "Keep a crawl's links": ("ingest", "info", "undo", "compact", "forget", "verify", "repair"),
    "Choose what to crawl next": ("crawl", "select", "explain", "status"),
    "Score pages": (*SCORES, "compare", "private"),
    "Look into a site or a graph": ("pages", "audit", "links", "anchors", "domains", "degrees", "triangles"),
    "Test crawl policies": ("evaluate", "stability", "simulate", "learn"),
    "Rank for a query": ("rerank", "related"),
    "Save and make graphs": ("export", "build", "compress", "generate"),
    "Set up": ("compile",),
}


class _Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for names in _TASKS.values() for name in names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in SCORES:
            from linkkit.cli.scores import score_command

            return score_command(SCORES[cmd_name])
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for task, names in _TASKS.items():
            members = {name: self.get_command(ctx, name) for name in names}
            rows = [(name.ljust(width), one.get_short_help_str(200)) for name, one in members.items() if one]
            with formatter.section(task):
                formatter.write_dl(rows)


@click.group(
    "linkkit",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="%(prog)s %(version)s", cls=SectionOption, section=RUNNING)
def cli() -> None:
    """Rank the pages of a crawl by their links, and choose what to fetch next.

    GRAPH is a store, an input file, or - for standard input.

    \b
    Examples:
      linkkit ingest links.tsv.gz --into crawl.lk
      linkkit pagerank crawl.lk | head
      linkkit select crawl.lk --policy td-indegree --domain-cap 100 -n 50000 -o fetch.txt
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    context = click.Context(cli)
    try:
        if request := os.environ.get("_LINKKIT_COMPLETE"):
            from click.shell_completion import shell_complete

            return shell_complete(cli, {}, "linkkit", "_LINKKIT_COMPLETE", request)
        # Not `cli.main`, which gives interrupts and closed pipes the wrong exit status.
        with cli.make_context("linkkit", list(arguments)) as context:
            cli.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "linkkit"
        return _fail(f"{' '.join(error.format_message().split())} See '{command} --help'.", 2)
    except errors.LinkkitError as error:
        status = next((status for kind, status in _STATUS_OF.items() if isinstance(error, kind)), 1)
        return _fail(messages.with_flags(str(error), context.meta.get(COMMAND_CONTEXT, context)), status)
    except BrokenPipeError:
        return signals.SIGNALLED + signal.SIGPIPE
    except KeyboardInterrupt:
        return signals.SIGNALLED + signal.SIGINT
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{error.filename}: {cause}" if error.filename else cause, 1)
    except MemoryError:
        return _fail("out of memory; set --memory to what is really free, so that linkkit spills sooner", 1)
    except Exception as error:
        if os.environ.get("LINKKIT_TRACEBACK"):
            raise
        return _fail(f"a fault in linkkit: {error!r}; please report it, run with LINKKIT_TRACEBACK=1", 1)
    return 0


def main() -> None:
    # linkkit does its own threading; BLAS's idle threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's allocator would otherwise keep the memory that one stage frees, while numpy asks for more.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "0")
    _replace_closed_streams()
    signals.exit_by_exception()
    # Nearly every object is made by an import and lives to the end, so collect garbage seldom.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()  # which spares a last collection at exit
    if status:
        with suppress(OSError):
            sys.stdout.flush()
        # What a closed or full stdout refused must not be tried again at exit, where Python complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)


def _replace_closed_streams() -> None:
    """A closed stdin reads as empty and a closed stderr discards, but writing to a closed stdout fails."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_RDONLY))
    if not sys.stdout:
        reader, writer = os.pipe()
        os.dup2(writer, reader)  # which closes the only reader
        sys.stdout = os.fdopen(reader, "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _fail(message: str, status: int) -> int:
    messages.say(f"error: {message}")
    return status
