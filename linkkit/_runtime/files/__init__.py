"""Writing files safely.

`durable` has the writes that survive a crash, `outputs` replaces a command's outputs together, `guard` says
where no output may go, and `formats` says what a file's extension promises.
"""

from linkkit._runtime.files.durable import checksum, create, sweep, sync, sync_folder, workspace
from linkkit._runtime.files.formats import format_of
from linkkit._runtime.files.outputs import check_outputs, commit, protect, replacing, transaction

__all__ = [
    "check_outputs", "checksum", "commit", "create", "format_of", "protect", "replacing", "sweep", "sync",
    "sync_folder", "transaction", "workspace",
]  # fmt: skip
