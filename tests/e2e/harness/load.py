"""Sends HTTP requests at a fixed rate, with no retry, and says how each one ended."""

import collections
import contextlib
import http.client
import select
import ssl
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .network import inside
from .waiting import PATIENCE

LONGEST_RUN_SECONDS = 300
MOST_IN_FLIGHT = 2000


@dataclass(frozen=True)
class Request:
    path: str
    # Both on the clock of time.monotonic.
    sent: float
    ended: float
    # "ok", "status 503", "refused", "cut" (no whole reply), "timeout", or the name of a rarer error.
    outcome: str
    # Of a whole reply; otherwise None and "".
    status: int | None
    body: str
    # Whether its connection had carried a request before.
    reused: bool

    @property
    def ok(self) -> bool:
        return self.outcome == "ok"


def kind_of(error: Exception) -> str:
    match error:
        case ConnectionRefusedError():
            return "refused"
        case ConnectionError() | http.client.IncompleteRead() | ssl.SSLEOFError():
            return "cut"
        case TimeoutError():
            return "timeout"
        case _:
            return repr(error)


class Connection:
    """It connects with its first request."""

    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None) -> None:
        self.made = time.monotonic()
        self._http = (
            http.client.HTTPSConnection(host, port, timeout=PATIENCE, context=tls)
            if tls
            else http.client.HTTPConnection(host, port, timeout=PATIENCE)
        )

    def get(self, path: str) -> Request:
        sent, reused = time.monotonic(), self._http.sock is not None
        try:
            self._http.request("GET", path)
            response = self._http.getresponse()
            status, body = response.status, response.read().decode(errors="replace").strip()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            return Request(path, sent, time.monotonic(), kind_of(error), None, "", reused)
        outcome = "ok" if status == 200 else f"status {status}"
        return Request(path, sent, time.monotonic(), outcome, status, body, reused)

    def is_open(self) -> bool:
        """Between requests, anything to read is the server's goodbye. Real clients notice that too."""
        if self._http.sock is None:
            return False
        poll = select.poll()
        poll.register(self._http.sock, select.POLLIN)
        return not poll.poll(0)

    def close(self) -> None:
        self._http.close()


def get(port: int, path: str = "/", host: str = "127.0.0.1", tls: ssl.SSLContext | None = None) -> Request:
    """One request, on a connection of its own."""
    with contextlib.closing(Connection(host, port, tls)) as connection:
        return connection.get(path)


class Load:
    """Sends for a `with` block, whose end waits for the last answers. A slow one holds back no request.

    `paths` are asked for in turn. `keep_alive` is for how many seconds from its start a connection is
    used again: 0 gives each request its own, and `math.inf` is a client that never reconnects unasked.
    `network` is the path of the network namespace to send from.
    """

    def __init__(
        self,
        port: int,
        per_second: int,
        *,
        host: str = "127.0.0.1",
        paths: Sequence[str] = ("/",),
        keep_alive: float = 0,
        tls: ssl.SSLContext | None = None,
        network: str | Path | None = None,
    ) -> None:
        # In the order in which they ended.
        self.requests: list[Request] = []
        self._server = (host, port, tls)
        self._per_second = per_second
        self._paths = paths
        self._keep_alive = keep_alive
        self._network = network
        self._idle: list[Connection] = []
        self._changed = threading.Condition()
        self._finished = threading.Event()

    def __enter__(self) -> Self:
        sender = ThreadPoolExecutor(1)
        self._sending = sender.submit(self._send_all)
        sender.shutdown(wait=False)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_sending()
        try:
            self._sending.result()
        finally:
            for connection in self._idle:
                connection.close()

    def stop_sending(self) -> None:
        """Returns at once. Requests in flight go on, and kept-alive connections stay open."""
        self._finished.set()

    def outcomes(self) -> dict[str, int]:
        return dict(collections.Counter(request.outcome for request in self.requests))

    def failures(self) -> dict[str, int]:
        """How many requests failed, by kind."""
        assert self.requests, "no request has ended, so none could fail"
        return {outcome: count for outcome, count in self.outcomes().items() if outcome != "ok"}

    def wait_for(self, body: str | None = None, times: int = 1) -> None:
        """Returns once this many requests sent from now on have succeeded, with this body if one is given."""
        since = time.monotonic()
        with self._changed:
            seen = len(self.requests)

            def enough() -> bool:
                new = (request for request in self.requests[seen:] if request.sent >= since)
                return sum(request.ok and body in (None, request.body) for request in new) >= times

            if not self._changed.wait_for(enough, PATIENCE):
                raise TimeoutError(
                    f"gave up waiting for {body or 'ok'!r}; the last were {self.requests[-4:]}"
                )

    def _send_all(self) -> None:
        sends: list[Future[None]] = []
        place = inside(self._network) if self._network else contextlib.nullcontext()
        with place, ThreadPoolExecutor(MOST_IN_FLIGHT) as pool:
            started = time.monotonic()
            while not self._finished.wait(started + len(sends) / self._per_second - time.monotonic()):
                if time.monotonic() - started > LONGEST_RUN_SECONDS:
                    raise TimeoutError(f"the load ended by itself, after {LONGEST_RUN_SECONDS} s")
                sends.append(pool.submit(self._send, self._paths[len(sends) % len(self._paths)]))
        for send in sends:
            send.result()

    def _reusable(self, connection: Connection) -> bool:
        return time.monotonic() - connection.made < self._keep_alive and connection.is_open()

    def _take_connection(self) -> Connection:
        with self._changed:
            while self._idle:
                if self._reusable(connection := self._idle.pop(0)):
                    return connection
                connection.close()
        return Connection(*self._server)

    def _send(self, path: str) -> None:
        connection = self._take_connection()
        request = connection.get(path)
        with self._changed:
            if self._reusable(connection):
                self._idle.append(connection)
            else:
                connection.close()
            self.requests.append(request)
            self._changed.notify_all()
