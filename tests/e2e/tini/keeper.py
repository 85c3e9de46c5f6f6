"""Usage: keeper.py COMMAND...

PID 1 for the cases in which the init is not. It writes the command's exit code (minus N for death by
signal N) to the file `exit`, and stays, so that the test can question the survivors.
"""

import contextlib
import os
import signal
import sys
from pathlib import Path

command = os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:])
with contextlib.suppress(ChildProcessError):
    while True:
        pid, status = os.wait()
        if pid == command:
            Path("exit.new").write_text(str(os.waitstatus_to_exitcode(status)))
            Path("exit.new").rename("exit")
signal.pause()
