"""Sends requests to loopback at a fixed rate, each on a new connection and with no retry."""

import http.client
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

LONGEST_RUN_SECONDS = 300
PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Request:
    sent: float
    ok: bool
    # The body of a success, or else what went wrong.
    answer: str


def get(port: int, path: str = "/", host: str = "127.0.0.1") -> Request:
    sent = time.monotonic()
    connection = http.client.HTTPConnection(host, port, timeout=PATIENCE_SECONDS)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        body = response.read().decode(errors="replace").strip()
        return Request(sent, response.status == 200, body if response.status == 200 else f"{response.status}")
    except (OSError, http.client.HTTPException) as error:
        return Request(sent, False, type(error).__name__)
    finally:
        connection.close()


class Load:
    """Runs for a `with` block. A slow answer does not hold back the next request."""

    def __init__(self, port: int, per_second: int) -> None:
        self.requests: list[Request] = []
        self._port = port
        self._per_second = per_second
        self._answered = threading.Condition()
        self._finished = threading.Event()
        self._sender = threading.Thread(target=self._send_all)

    def __enter__(self) -> Self:
        self._sender.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._sender.join()

    def wait_for(self, answer: str, times: int = 1) -> None:
        """Returns once this many requests sent from now on have had this answer."""
        since = time.monotonic()
        with self._answered:
            seen = len(self.requests)

            def enough() -> bool:
                return sum(r.sent >= since and r.answer == answer for r in self.requests[seen:]) >= times

            if not self._answered.wait_for(enough, PATIENCE_SECONDS):
                raise TimeoutError(f"gave up waiting for {answer!r}; the last were {self.requests[-4:]}")

    def _send_all(self) -> None:
        started = time.monotonic()
        with ThreadPoolExecutor(max_workers=4 * self._per_second) as pool:
            for number in range(self._per_second * LONGEST_RUN_SECONDS):
                if self._finished.wait(started + number / self._per_second - time.monotonic()):
                    break
                pool.submit(self._send)

    def _send(self) -> None:
        request = get(self._port)
        with self._answered:
            self.requests.append(request)
            self._answered.notify_all()
