"""docs/commands.md, from each command's --help. `make reference` writes it."""

import re
from collections import Counter
from itertools import chain

import click

from linkkit.cli.base import records_by_heading
from linkkit.cli.main import cli
from linkkit.cli.options import OWN, RUNNING

INTRODUCTION = """# Commands

This page is made by `make reference` from each command's `--help`, which also has examples. Options that
several commands share are described once, [at the end](#shared-options). Every command takes those for
[running](#running). Every command that reads a graph takes those for [choosing links](#choosing-links) and
[reading input files](#reading-input-files).
"""
OF_EVERY_GRAPH = {"Choosing links", "Reading input files"}


def contexts(parent=None):
    """Every command's context, in the order of the help."""
    parent = parent or click.Context(cli, info_name="linkkit", terminal_width=110, **cli.context_settings)
    for name in parent.command.list_commands(parent):
        context = click.Context(parent.command.get_command(parent, name), parent, name)
        yield context
        if isinstance(context.command, click.Group):
            yield from contexts(context)


def reference():
    commands = list(contexts())
    shared = shared_options(commands)
    parts = [INTRODUCTION, *(command_section(context, shared) for context in commands), "## Shared options\n"]
    for heading, records in shared.items():
        formatter = commands[0].make_formatter()
        formatter.write_dl(records)
        parts.append(f"### {heading}\n\n{fenced(formatter)}")
    return "\n".join(parts)


def shared_options(commands):
    """Under each heading, the options that several commands have. Of two wordings, the commoner is shared."""
    lists = {}
    for context in commands:
        for heading, records in records_by_heading(context).items():
            lists.setdefault(heading, []).append(records)
    shared = {}
    for heading in sorted(lists.keys() - {OWN}):
        # Counting the longest list first keeps its order.
        counts = Counter(chain.from_iterable(sorted(lists[heading], key=len, reverse=True)))
        commonest = {flag_of(record): record for record, count in reversed(counts.most_common()) if count > 1}
        if records := [record for record in counts if record in commonest.values()]:
            shared[heading] = records
    return shared


def command_section(context, shared):
    """A command's help with its own options, and then the names of the shared ones."""
    own, others, sections = {}, [], records_by_heading(context)
    implied = {RUNNING, *(OF_EVERY_GRAPH if sections.keys() >= OF_EVERY_GRAPH else ())}
    for heading, records in sections.items():
        common = [record for record in records if record in shared.get(heading, ())]
        if rest := [record for record in records if record not in common]:
            own[heading] = rest
        if common and heading not in implied:
            link = f"[{heading[0].lower()}{heading[1:]}](#{heading.lower().replace(' ', '-')})"
            flags = ", ".join(f"`{flag_of(record)}`" for record in common)
            others.append(link if len(common) == len(shared[heading]) else f"{link} ({flags})")
    formatter = context.make_formatter()
    context.command.format_usage(context, formatter)
    context.command.format_help_text(context, formatter)
    for heading, records in own.items():
        with formatter.section(heading):
            formatter.write_dl(records)
    also = f"\nShared options: {', '.join(others)}.\n" if others else ""
    text = re.sub(r"\n  Examples?:\n(?:    .*\n)+", "", fenced(formatter))
    return f"## {context.command_path.removeprefix('linkkit ')}\n\n{text}{also}"


def flag_of(record):
    return record[0].split()[0].rstrip(",")


def fenced(formatter):
    return f"```text\n{formatter.getvalue()}```\n"


if __name__ == "__main__":
    print(reference(), end="")
