"""The library names parameters, and the command line shows them as flags."""

import logging

import click
import pytest

from linkkit.cli.main import cli
from linkkit.cli.messages import with_flags
from linkkit.errors import UsageError


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("`refetch_after` needs fetch times", "--refetch-after needs fetch times"),
        ("pass `salvage=True`", "pass --salvage"),
        ("`policy='bfs'` needs `seeds`", "--policy bfs needs --seeds"),
        ("`n` or `n=5`", "-n or -n 5"),
        ("`allow_hosts=['a.lan', 'b.lan']`", "--allow-host a.lan --allow-host b.lan"),
        ("`delimiter=';'` or `encoding=NAME`", "--delimiter ';' or --encoding NAME"),
        ("`input_header=False`", "--no-input-header"),
        ("`anchors=True`, `memory`, `roster`", "--anchors, --memory, --roster"),
        ("the cell '`whoami`' and `a b`", "the cell '`whoami`' and `a b`"),
    ],
)
def test_parameters_become_flags(message, shown):
    assert with_flags(message, click.Context(cli)) == shown


def test_errors_and_warnings_are_both_reworded(linkkit, monkeypatch):
    def verify(*_, **__):
        logging.getLogger("linkkit.store").warning("see `max_bad`")
        raise UsageError("pass `wait=True`")

    monkeypatch.setattr("linkkit.api.verify", verify)
    said = linkkit("verify", "s", status=2).err
    assert said == "linkkit: warning: see --max-bad\nlinkkit: error: pass --wait\n"
