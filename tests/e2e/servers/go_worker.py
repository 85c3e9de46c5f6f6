"""A worker under `go run`, whose work is a flush that the stop signal begins."""

from harness import require

from .gate import PAYLOAD
from .workload import APPS, Workload

GO = "/var/tmp/drainit-go-1.26/bin/go"


class GoRun(Workload):
    def prepare(self):
        (self.folder / "results").mkdir()
        return ["env", "CGO_ENABLED=0", f"GOTMPDIR={self.folder}", require(GO), "run", APPS / "worker.go"]

    def serves(self):
        return "ready" in self.output()

    def begin_work(self):
        pass

    def stopping(self):
        return self.gate.has_reader()

    def work_survived(self):
        flushed = self.folder / "results/flushed"
        return flushed.exists() and flushed.read_bytes() == PAYLOAD
