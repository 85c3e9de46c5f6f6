"""A Celery worker, whose work in flight is a task."""

import itertools

import celery
from harness import accepts, require, wait_until

from .gate import PAYLOAD
from .workload import Workload


class CeleryWorker(Workload):
    task = "tasks.copy"
    ready_line = " ready."

    def prepare(self):
        self.install("tasks.py")
        self.start(require("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", "")
        wait_until(lambda: accepts(self.port), "the broker")
        broker = f"redis://127.0.0.1:{self.port}"
        self._client = self.cleanup.enter_context(celery.Celery(broker=broker))
        self._receipts = (self.folder / f"receipt-{number}" for number in itertools.count())
        alone = ["--without-mingle", "--without-gossip"]
        return [
            require("celery"),
            "--app",
            "tasks",
            "--broker",
            broker,
            "worker",
            "--loglevel",
            "INFO",
            "--concurrency",
            "2",
            *alone,
        ]

    def copy(self, source, target):
        self._client.send_task(self.task, [str(source), str(target)])

    def serves(self):
        # The broker takes a task whatever the worker does, so only a receipt is an answer.
        receipt = next(self._receipts)
        self.copy("/dev/null", receipt)
        wait_until(lambda: receipt.exists() or self.stopping(), "the worker")
        return receipt.exists()

    def begin_work(self):
        self.copy(self.gate.path, self.folder / "result")
        self.gate.wait_for_reader()

    def stopping(self):
        return "Warm shutdown" in self.output()

    def work_survived(self):
        result = self.folder / "result"
        return result.exists() and result.read_bytes() == PAYLOAD


class CeleryWithSubprocess(CeleryWorker):
    task = "tasks.copy_in_subprocess"
