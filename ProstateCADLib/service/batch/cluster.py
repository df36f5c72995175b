"""Runs tasks on the workers of a Dask scheduler, which must see the cohort and the output at the same paths."""

import logging
from functools import cache
from typing import Any

from ProstateCADLib.digests import code_digest
from ProstateCADLib.errors import InputError, ProstateCADError, require_extra
from ProstateCADLib.service.batch.pools import Outcome
from ProstateCADLib.service.batch.task import Failure, Task, WorkerLost

CONNECT_TIMEOUT_S = 10
_worker_code = cache(code_digest)


class ClusterPool:
    def __init__(self, address: str) -> None:
        require_extra("cluster", ["distributed"], "A scheduler")
        import distributed

        try:
            self._client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` prints."
            ) from error
        self._code = code_digest()
        self._submitted: set[Any] = set()  # Dask drops a task whose future is not held

    def places(self) -> int:
        """Twice what can run, so that no worker waits and a cluster that grows on demand sees the demand."""
        try:
            return 2 * sum(self._client.nthreads().values())
        except Exception as error:
            raise _cluster_failed(error) from error

    def submit(self, task: Task) -> Outcome:
        from distributed import KilledWorker

        outcome = Outcome()

        def deliver(remote: Any) -> None:
            try:
                outcome.set_result(remote.result())
            except (KilledWorker, WorkerLost):
                outcome.set_exception(WorkerLost())
            except ProstateCADError as error:
                outcome.set_exception(error)
            except BaseException as error:  # Dask reports a lost scheduler as a cancellation
                outcome.set_exception(_cluster_failed(error))
            self._submitted.discard(remote)

        try:
            remote = self._client.submit(analyze_on_cluster, task, self._code, pure=False)
        except Exception as error:  # Dask's errors have no narrower base class
            raise _cluster_failed(error) from error
        self._submitted.add(remote)
        remote.add_done_callback(deliver)
        return outcome

    def close(self) -> None:
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True  # it would print a traceback for a scheduler that has gone
        try:
            self._client.close()
        finally:
            log.disabled = was_disabled


def analyze_on_cluster(task: Task, code: str) -> Failure | None:
    if _worker_code() != code:
        raise InputError("A Dask worker has another version of ProstateCAD. Install this one there, and restart it.")
    for folder in (task.case.folder.parent, task.draft.parent):
        if not folder.is_dir():
            raise InputError(f"A Dask worker cannot see {folder}. Put the cohort and the output on a shared drive.")
    return task.run()


def _cluster_failed(error: BaseException) -> ProstateCADError:
    return ProstateCADError(
        f"The cluster failed ({type(error).__name__}: {error}). Check that the scheduler runs and that it and its "
        "workers have ProstateCAD; then run the batch again, which resumes."
    )
