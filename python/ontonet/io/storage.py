"""Reading files, and replacing them without loss."""

import errno
import fcntl
import itertools
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

from ontonet.errors import InputError

type PathLike = str | os.PathLike[str]

SWEPT_DRAFTS = 16  # of one file; numbering them spares each save a listing of the folder


def open_bytes(path: PathLike) -> BufferedReader:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_bytes(path: PathLike) -> bytes:
    with open_bytes(path) as file:
        return file.read()


def write_bytes(path: PathLike, data: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as file:
        file.write(data)


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[BinaryIO]:
    """A draft that takes the file's place in one step, unless the block raises.

    It keeps the earlier file's permissions, or is for its owner alone if `private`.
    """
    if is_stream(path):
        with Path(path).open("ab") as stream:
            yield stream
        return
    target = Path(path).resolve()
    try:
        require_writable(path)
        with _draft(target, 0o600 if private or target.exists() else 0o666) as file:
            if not private:
                _copy_permissions(target, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
            require_writable(path)  # a stream may have run for hours
            os.replace(file.name, target)
    except OSError as error:
        if error.filename and not str(error.filename).startswith(_draft_prefix(target)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def is_stream(path: PathLike) -> bool:
    """A pipe, a device or an open descriptor: written as it is, and never replaced."""
    descriptor = re.fullmatch(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+", os.path.abspath(path))
    return bool(descriptor) or (Path(path).exists() and not Path(path).is_file())


def require_writable(path: PathLike) -> None:
    """A rename ignores the file's permissions, and so does root, so they are checked here."""
    if Path(path).is_file() and not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))


def _copy_permissions(source: Path, descriptor: int) -> None:
    with suppress(FileNotFoundError):
        earlier = source.stat()
        with suppress(OSError):  # only root may give a file away
            os.fchown(descriptor, earlier.st_uid if os.geteuid() == 0 else -1, earlier.st_gid)
        os.fchmod(descriptor, stat.S_IMODE(earlier.st_mode))


def _draft_prefix(target: Path) -> str:
    return str(target.with_name(f".{target.name[:50]}.draft-"))


@contextmanager
def _draft(target: Path, mode: int) -> Iterator[BinaryIO]:
    """A new file beside the target. Its lock, which ends with the process, shows it is in use."""
    prefix = _draft_prefix(target)
    for number in range(SWEPT_DRAFTS):
        _remove_if_abandoned(f"{prefix}{number}")
    for number in itertools.count():
        name = f"{prefix}{number}"
        try:
            file = open(name, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        except FileExistsError:
            continue
        with file:
            with suppress(OSError):  # where there are no locks, no draft is swept either
                fcntl.flock(file, fcntl.LOCK_EX)
            if not _is_named(file.fileno(), name):  # swept before it was locked
                continue
            try:
                yield file
            finally:
                if _is_named(file.fileno(), name):
                    os.unlink(name)
            return


def _remove_if_abandoned(name: str) -> None:
    with suppress(OSError), open(name, "r+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if _is_named(file.fileno(), name):
            os.unlink(name)


def _is_named(descriptor: int, name: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.lstat(name))
    except FileNotFoundError:
        return False
