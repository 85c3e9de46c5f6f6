"""A Celery application whose task waits for a subprocess."""

import subprocess
from pathlib import Path

from celery import Celery

app = Celery()


@app.task
def copy(source, target):
    Path(target).write_bytes(subprocess.check_output(["cat", source]))
