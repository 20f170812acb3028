import contextlib
import io
import os
import threading
from unittest import mock

import pytest

from linkkit.cli.main import run

_CLIENT = """#!/bin/sh
here=$(dirname "$0")
printf '%s\\0' "$PWD" "$LINKKIT_CONFIG" "$@" > "$here/request"
{ read -r status; cat >&2; } < "$here/reply"
exit "$status"
"""


@pytest.fixture(scope="session")
def warm_linkkit(tmp_path_factory):
    """A folder with a `linkkit` command that hands its arguments to this process, and relays its messages.

    A night of the recipe starts linkkit six times or more, and starting Python is most of what that costs.
    """
    folder = tmp_path_factory.mktemp("commands")
    (folder / "linkkit").write_text(_CLIENT)
    (folder / "linkkit").chmod(0o755)
    for name in ("request", "reply"):
        os.mkfifo(folder / name)

    def serve():
        while request := (folder / "request").read_text():
            directory, config, *arguments = request.split("\0")[:-1]
            status, messages = 70, io.StringIO()
            try:
                with (
                    contextlib.chdir(directory),
                    contextlib.redirect_stderr(messages),
                    mock.patch.dict(os.environ, LINKKIT_CONFIG=config),
                ):
                    status = run(arguments)
            finally:
                (folder / "reply").write_text(f"{status}\n{messages.getvalue()}")

    threading.Thread(target=serve, daemon=True).start()
    return folder
