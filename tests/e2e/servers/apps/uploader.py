"""Publishes its input once that has ended, as a backup tool does. The gate holds it up near the start."""

import signal
import sys
from pathlib import Path

if "--finish-on-term" in sys.argv:
    signal.signal(signal.SIGTERM, lambda *_: print("finishing the upload first", flush=True))
start = sys.stdin.buffer.read(1000)
Path("gate").read_bytes()
Path("published").write_bytes(start + sys.stdin.buffer.read())
