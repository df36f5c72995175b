"""Where tasks run: in processes on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pathlib import Path
from typing import Protocol

from ProstateCADLib.service.batch.task import Failure, Task, WorkerLost

Outcome = Future[Failure | None]
LOST = Failure("Its worker crashed or ran out of memory, also when it ran alone. Try `prostatecad analyze` on it.")
TICK_S = 0.5


class Pool(Protocol):
    def places(self) -> int:
        """How many tasks to keep submitted; 0 while a cluster has no workers."""

    def submit(self, task: Task) -> Outcome: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, count: int, scratch: Path) -> None:
        from ProstateCADLib.service.workers import Worker

        self._latest: dict[Worker, Outcome | None] = {Worker(scratch, one_thread=True): None for _ in range(count)}

    def places(self) -> int:
        return len(self._latest)

    def submit(self, task: Task) -> Outcome:
        worker = next(worker for worker, latest in self._latest.items() if latest is None or latest.done())
        self._latest[worker] = outcome = worker.submit(task.run)
        return outcome

    def close(self) -> None:
        for worker in self._latest:
            worker.stop()


def run_tasks(tasks: list[Task], pool: Pool, tick: Callable[[], None]) -> Iterator[tuple[Task, Failure | None]]:
    """Each task as it ends. One that loses its worker runs once more at the end, with the memory to itself."""
    lost: list[Task] = []
    for task, failure in _run(tasks, pool, lambda: max(pool.places(), 1), tick):
        if failure is LOST:
            lost.append(task)
        else:
            yield task, failure
    yield from _run(lost, pool, lambda: 1, tick)


def _run(
    tasks: list[Task], pool: Pool, places: Callable[[], int], tick: Callable[[], None]
) -> Iterator[tuple[Task, Failure | None]]:
    waiting, running = tasks[::-1], dict[Outcome, Task]()
    while waiting or running:
        while waiting and len(running) < places():
            task = waiting.pop()
            running[pool.submit(task)] = task
        tick()
        for outcome in wait(running, TICK_S, FIRST_COMPLETED).done:
            try:
                failure = outcome.result()
            except (BrokenExecutor, WorkerLost):
                failure = LOST
            yield running.pop(outcome), failure
