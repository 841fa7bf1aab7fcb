"""What tells a local file or folder from every other, whatever it is called."""

import ctypes
import os
import struct
import sys

PREFIX = "\tinode "
"""Starts the ledger's name for an identity. No label or path starts with white space."""

# From <linux/stat.h> and <fcntl.h>. Python's os.stat gives no time of birth on Linux.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")
_statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None


def identity(path: str) -> str | None:
    """A name that survives renaming and hard links. None if nothing is at the path.

    Inode numbers are used again, so the time of birth is part of it. A disk that keeps no such
    time gives that of the last change. Device numbers are left out: a restart may change them.
    """
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    if not status.st_ino:
        return None
    born = getattr(status, "st_birthtime", None) or _linux_birth(path)
    return f"{PREFIX}{status.st_ino} {born or f'{status.st_mtime_ns} {status.st_size}'}"


def _linux_birth(path: str) -> int | None:
    answer = ctypes.create_string_buffer(_STATX.size)
    asked = _AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer
    if _statx is None or _statx(*asked):
        return None
    known, seconds, nanoseconds = _STATX.unpack(answer.raw)
    return seconds * 10**9 + nanoseconds if known & _STATX_BTIME else None
