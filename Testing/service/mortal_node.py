"""`python -m Testing.service.mortal_node CONFIG` runs one node after another, until it is itself ended.

Each is killed by SIGKILL just before the first change to the spool, or connection, of a kind that none has reached.
The kinds are listed in the file `deaths` beside CONFIG.
"""

import os
import pickle
import re
import signal
import sys
import threading
from dataclasses import replace
from pathlib import Path

from ProstateCADLib.service.node import node
from Testing.service.hospital import tally

STEPS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "shutil.rmtree", "tempfile.mkstemp", "socket.connect"}


def live(config, deaths):
    survived = deaths.read_text().splitlines()

    def die_at_a_new_step(event, arguments):
        if event in STEPS and threading.current_thread() is not threading.main_thread():
            paths = [str(path) for path in arguments if str(path).startswith(str(config.spool))]
            kind = re.sub(
                r"(tmp|worker-)\w{8}|[0-9a-f-]{32,}", "*", " ".join([event, *paths]).replace(f"{config.spool}/", "")
            )
            if (paths or event == "socket.connect") and kind not in survived:
                deaths.write_text("\n".join([*survived, kind]))
                os.kill(os.getpid(), signal.SIGKILL)

    if any(step.endswith("awaited/transfer") for step in survived):  # the sender has left for good
        config = replace(config, broken_off_wait_s=0)
    sys.addaudithook(die_at_a_new_step)
    with node.running_node(config, tally):
        threading.Event().wait()


if __name__ == "__main__":
    settings = Path(sys.argv[1])
    node.models_digest = lambda model, zones_model: "any"
    while True:
        if not (child := os.fork()):  # so that a restart costs no imports
            live(pickle.loads(settings.read_bytes()), settings.with_name("deaths"))
        if os.waitpid(child, 0)[1] != signal.SIGKILL:
            sys.exit(1)
