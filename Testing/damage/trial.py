"""Tries damaged inputs one by one, in a process that is capped in memory and ended if a case takes too long."""

import json
import os
import random
import resource
import shutil
import signal
import tempfile
import traceback
from pathlib import Path

from ProstateCADLib.errors import ProstateCADError

MEMORY_BYTES = 2 * 2**30
CPU_SECONDS, WAITING_SECONDS = 10, 300
GOOD_ENDS = ("right", "refused")


class Target:
    """One kind of input: how it is made, damaged and used, and what it must give if it is accepted."""

    name = ""
    cases = 100
    secrets = ()
    """Words that no message may hold."""

    def prepare(self, folder):
        """Write the clean files, the same on every run."""
        raise NotImplementedError

    def damage(self, random, files):
        """From the clean files' bytes by name, those that change."""
        raise NotImplementedError

    def use(self, folder, output):
        raise NotImplementedError

    def check(self, result, clean, changed):
        """Assert that `result` is the `clean` one, or what the `changed` files say to another reader."""
        raise NotImplementedError


def try_target(target, folder, seed, numbers):
    """Each case's number, and how it ended: "right", "refused" or the fault. Faulty inputs stay in folder/faults."""
    (folder / "clean").mkdir(parents=True)
    target.prepare(folder / "clean")
    clean, ends = target.use(folder / "clean", folder / "clean-output"), {}
    target.check(clean, clean, {})
    while left := [number for number in numbers if number not in ends]:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                _try_cases(target, folder, clean, seed, left, writing)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as lines:
            ends |= dict(map(json.loads, lines))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if (last := next((number for number in left if number not in ends), None)) is not None:
            ends[last] = "hang" if -status in (signal.SIGPROF, signal.SIGALRM) else f"crash with status {status}"
            shutil.copytree(folder / "work" / "input", folder / "faults" / str(last))
    return ends


def _try_cases(target, folder, clean, seed, numbers, report):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    shutil.rmtree(folder / "work", ignore_errors=True)
    inputs, scratch = shutil.copytree(folder / "clean", folder / "work" / "input"), folder / "work" / "scratch"
    files = {
        file.relative_to(inputs).as_posix(): file.read_bytes() for file in sorted(inputs.rglob("*")) if file.is_file()
    }
    tempfile.tempdir = str(scratch)
    for number in numbers:
        scratch.mkdir()
        changed = target.damage(random.Random(f"{target.name} {seed} {number}"), files)
        for name, content in changed.items():
            (inputs / name).write_bytes(content)
        # Nothing handles these signals, so they end the process even inside a library's own code.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(WAITING_SECONDS)
        if (end := _end_of(target, inputs, scratch, clean, changed)) not in GOOD_ENDS:
            shutil.copytree(inputs, folder / "faults" / str(number))
        os.write(report, json.dumps([number, end]).encode() + b"\n")
        shutil.rmtree(scratch)
        for name in changed:
            (inputs / name).write_bytes(files[name])


def _end_of(target, inputs, scratch, clean, changed):
    try:
        result = target.use(inputs, scratch / "output")
    except ProstateCADError as error:
        message = str(error)
        if not 20 < len(message) < 12_000 or any(secret in message for secret in target.secrets):
            return f"bad message: {message[:200]!a}"
        return "left something behind" if any(scratch.iterdir()) else "refused"
    except Exception as error:
        return f"traceback: {_described(error, 'ProstateCADLib')}"
    try:
        target.check(result, clean, changed)
    except Exception as error:
        return f"wrong result: {_described(error, 'damage')}"
    return "left something behind" if {entry.name for entry in scratch.iterdir()} - {"output"} else "right"


def _described(error, package):
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frames[0], *(frame for frame in frames if package in Path(frame.filename).parts)][-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {str(error)[:150]!a}"
