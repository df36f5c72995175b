import re
import subprocess
import sys

from Testing.resources import ROOT

FAULTY = """
import os, pathlib, sys
from ProstateCADLib.errors import InputError
from Testing.damage import trial

def refuse(output):
    raise InputError("The file is damaged. Copy it again.")

def spin(output):
    while True:
        pass

WAYS = [lambda _: 0, refuse, lambda _: 1, lambda _: 1 / 0, lambda _: os.abort(), spin]
WAYS += [lambda output: output.touch() or refuse(output), lambda _: bytes(4 * 2**30)]

class Faulty(trial.Target):
    def prepare(self, folder):
        (folder / "way").write_bytes(bytes(1))
    def damage(self, random, files):
        return {"way": bytes([way])}
    def use(self, folder, output):
        return WAYS[(folder / "way").read_bytes()[0]](output)
    def check(self, result, clean, changed):
        assert result == clean

trial.CPU_SECONDS = 0.2
for way in range(len(WAYS)):
    print(trial.try_target(Faulty(), pathlib.Path(sys.argv[1], str(way)), 0, [0])[0])
"""


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)


def test_every_damaged_input_ends_in_a_right_result_or_a_clear_error(tmp_path):
    done = python("-m", "Testing.damage.sweep", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    assert int(re.search(r"^(\d+) cases", done.stdout, re.MULTILINE)[1]) >= 2000
    assert not re.search(": 0 right", done.stdout), "a kind that is always refused checks no result"


def test_each_bad_end_is_noticed(tmp_path):
    ends = [line.split(" at ")[0] for line in python("-c", FAULTY, tmp_path).stdout.splitlines()]
    assert ends == [
        *("right", "refused", "wrong result: AssertionError", "traceback: ZeroDivisionError"),
        *("crash with status -6", "hang", "left something behind", "traceback: MemoryError"),
    ]
