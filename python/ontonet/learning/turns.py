"""Two changes to one model: threads take turns, and so do the processes that save it."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from ontonet.io.storage import PathLike, is_stream

_locks = WeakKeyDictionary[object, threading.RLock]()  # not in the model, which can be pickled
os.register_at_fork(after_in_child=_locks.clear)


def turn_of(model: object) -> threading.RLock:
    return _locks.setdefault(model, threading.RLock())


@contextmanager
def turn_at(path: PathLike, *, shared: bool = False) -> Iterator[None]:
    """Keep saves, or all others, out of this file's folder. Locking the folder leaves no litter."""
    with ExitStack() as stack:
        if is_stream(path):  # a pipe may wait for ever
            yield
            return
        with suppress(OSError):  # some file systems have no locks
            folder = os.open(Path(path).resolve().parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            stack.callback(fcntl.flock, folder, fcntl.LOCK_UN)  # a forked child shares the lock
        yield
