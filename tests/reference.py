"""docs/commands.md, from each command's --help. `make reference` writes it."""

import click

from linkkit.cli.main import cli

SHARED = ("Choosing links", "Reading input files", "Running")


def contexts(parent=None):
    """Every command's context, in the order of the help."""
    parent = parent or click.Context(cli, info_name="linkkit", terminal_width=100, **cli.context_settings)
    for name in parent.command.list_commands(parent):
        context = click.Context(parent.command.get_command(parent, name), parent, name)
        yield context
        if isinstance(context.command, click.Group):
            yield from contexts(context)


def reference():
    """Groups of options that are the same in many commands are given once, at the end."""
    shared, sections = {}, []
    for context in contexts():
        own, groups = [], []
        for paragraph in context.get_help().split("\n\n"):
            heading = paragraph.partition(":\n")[0]
            if heading in SHARED and shared.setdefault(heading, paragraph) == paragraph:
                groups.append(heading)
            else:
                own.append(paragraph)
        links = ", ".join(f"[{group.lower()}](#{group.lower().replace(' ', '-')})" for group in groups)
        title = context.command_path.removeprefix("linkkit ")
        sections.append(
            section(title, "\n\n".join(own)) + (f"\nAlso the options for {links}.\n" if links else "")
        )
    sections += [section(heading, shared[heading].partition("\n")[2]) for heading in SHARED]
    return "\n".join(["# Commands\n\nThis page is made from `--help` by `make reference`.\n", *sections])


def section(title, text):
    return f"## {title}\n\n```text\n{text}\n```\n"


if __name__ == "__main__":
    print(reference(), end="")
