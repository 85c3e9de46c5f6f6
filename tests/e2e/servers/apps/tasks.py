"""A Celery application with a task that does its own work, and one that waits for a subprocess."""

import subprocess
from pathlib import Path

from celery import Celery

app = Celery()


@app.task
def copy(source, target):
    Path(target).write_bytes(Path(source).read_bytes())


@app.task
def copy_in_subprocess(source, target):
    Path(target).write_bytes(subprocess.check_output(["dd", "status=none", f"if={source}"]))
