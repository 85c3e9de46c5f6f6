"""Servers whose work is data that only an orderly stop puts on disk."""

import fcntl
import os
import signal
import subprocess
from pathlib import Path

import redis
from harness import PATIENCE, require

from .gate import PAYLOAD
from .workload import Workload


class Redis(Workload):
    """The work is a key in memory. A lease on the file that redis saves to holds the save in flight."""

    ready_line = "Ready to accept connections"

    def prepare(self):
        self._client = self.cleanup.enter_context(redis.Redis("127.0.0.1", self.port, retry=None))
        return [require("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", "3600 1"]

    def serves(self):
        self._client.connection_pool.disconnect()
        try:
            return self._client.ping()
        except redis.ConnectionError:
            return False

    def begin_work(self):
        self._client.set("work", PAYLOAD)
        snapshot = self.folder / f"temp-{self._client.info()['process_id']}.rdb"
        self._lease = os.open(snapshot, os.O_RDONLY | os.O_CREAT)
        self.cleanup.callback(os.close, self._lease)
        # The kernel announces a broken lease with SIGIO, which would end pytest. URG is ignored.
        fcntl.fcntl(self._lease, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(self._lease, fcntl.F_SETLEASE, fcntl.F_RDLCK)

    def stopping(self):
        return fcntl.fcntl(self._lease, fcntl.F_GETLEASE) == fcntl.F_UNLCK

    def release_work(self):
        fcntl.fcntl(self._lease, fcntl.F_SETLEASE, fcntl.F_UNLCK)

    def work_survived(self):
        dump = self.folder / "dump.rdb"
        return dump.exists() and PAYLOAD in dump.read_bytes()


class Postgres(Workload):
    """The work is a committed row in an unlogged table, which crash recovery would empty.

    A second transaction is still open at the stop, waiting to copy a row from the gate.
    """

    ready_line = "ready to accept connections"
    surviving_rows = ["committed"]

    @staticmethod
    def program(name):
        found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
        assert found, "postgresql is not installed: tests/e2e/run installs it"
        return ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", found[-1]]

    def run(self, command, **options):
        return subprocess.run(
            command, cwd=self.folder, stdout=subprocess.PIPE, text=True, timeout=PATIENCE, **options
        )

    def psql(self, sql):
        return [*self.program("psql"), "-X", "-h", "127.0.0.1", "-p", str(self.port), "-c", sql]

    def prepare(self):
        self.run([*self.program("initdb"), "--no-sync", "--no-locale", "--auth=trust", "data"], check=True)
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        return [*self.program("postgres"), "-D", "data", "-c", "fsync=off", *listen]

    def serves(self):
        return self.run(self.psql("SELECT 1")).returncode == 0

    def begin_work(self):
        self.run(self.psql("CREATE UNLOGGED TABLE work AS SELECT 'committed' AS item"), check=True)
        self.start(*self.psql(f"COPY work FROM '{self.gate.path}'"))
        self.gate.wait_for_reader()

    def stopping(self):
        return "aborting any active transactions" in self.output()

    def work_survived(self):
        rows = self.folder / "rows"
        single_user = [*self.program("postgres"), "--single", "-F", "-D", "data", "postgres"]
        self.run(single_user, input=f"COPY work TO '{rows}'\n", check=True)
        return rows.read_text().split() == self.surviving_rows


class PatientPostgres(Postgres):
    """Under a smart shutdown the open transaction commits too."""

    surviving_rows = ["committed", PAYLOAD.decode()]

    def stopping(self):
        return "received smart shutdown request" in self.output()
