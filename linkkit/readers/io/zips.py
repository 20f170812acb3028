"""What the formats that are zip archives have in common."""

import zipfile
import zlib
from typing import IO

# zipfile has no error of its own for most damage. A RuntimeError is an encrypted member or an unknown method.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def unpacked_size(file: IO[bytes]) -> int:
    """The size of all members, by the archive's index. The file is left at its start."""
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
    file.seek(0)
    return size
