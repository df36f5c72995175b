"""A process that runs one call at a time, is replaced if it dies, and never outlives its parent."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

Result = TypeVar("Result")
_THREAD_LIMITS = (
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",  # onnxruntime is made to follow ITK
    "LOKY_MAX_CPU_COUNT",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Worker:
    """It has one of joblib's pools to itself, because one death in a pool ends the calls of all its processes."""

    def __init__(self, scratch: Path, *, one_thread: bool = False, mute: bool = False) -> None:
        """Its temporary files go to a folder in `scratch`, which is removed when the process has ended."""
        self._scratch, self._environment = scratch, {"PYTHONSAFEPATH": "1"}
        if one_thread:
            self._environment |= dict.fromkeys(_THREAD_LIMITS, "1")
        self._mute = mute
        self._pool: Any = None
        self._ending = contextlib.ExitStack()

    def submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """The future raises `concurrent.futures.BrokenExecutor` if the process dies."""
        if self._pool is not None:
            with contextlib.suppress(RuntimeError):  # it has died
                return self._submit(function, arguments)
            self.stop()
        lifeline, _ = map(self._ending.enter_context, multiprocessing.Pipe(duplex=False))
        files = tempfile.TemporaryDirectory(prefix="worker-", dir=self._scratch, ignore_cleanup_errors=True)
        environment = self._environment | {"TMPDIR": self._ending.enter_context(files)}
        self._pool = ProcessPoolExecutor(1, initializer=_start, initargs=(lifeline, self._mute), env=environment)
        self._ending.callback(self._pool.shutdown, kill_workers=True)
        return self._submit(function, arguments)

    def stop(self) -> None:
        """End the process at once. The next call starts another."""
        self._pool = None
        self._ending.close()

    def _submit(self, function: Callable[..., Result], arguments: tuple[object, ...]) -> Future[Result]:
        future: Future[Result] = self._pool.submit(function, *arguments)
        return future


def _start(lifeline: Connection, mute: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if mute:
        with Path(os.devnull).open("wb") as nowhere:
            for stream in (1, 2):
                os.dup2(nowhere.fileno(), stream)
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()


def _exit_with_parent(lifeline: Connection) -> None:
    """Nothing is ever sent: the pipe closes when the parent ends, however it ends."""
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
