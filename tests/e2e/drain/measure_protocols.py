"""Usage, as root in tests/e2e: python -m drain.measure_protocols

How often a drain sees one slow request, and how often an idle connection holds it, in each protocol.
"""

import contextlib
import io
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PidNamespace, built

from .protocols import PROTOCOLS
from .service import Service

TRIALS = 20
SETTINGS = ["--drain-quiet", "0.7s", "--drain-timeout", "3s"]
SLOW_SECONDS = 2


def first_request_is_answered(service, request):
    service.request_stop()
    return request(SLOW_SECONDS)


def later_request_is_answered(service, request):
    assert request(0)
    time.sleep(0.2)
    return first_request_is_answered(service, request)


def request_straight_after_another_is_answered(service, request):
    assert request(0)
    service.request_stop()
    return request(0) and request(SLOW_SECONDS)


def idle_connection_lets_the_drain_end(service, request):
    assert request(0)
    service.request_stop()
    service.wait_for_stop()
    return not service.warnings()


def try_once(protocol, case):
    server, client = PROTOCOLS[protocol]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start(*command, **options):
            return stack.enter_context(contextlib.closing(PidNamespace(command, **options)))

        service = Service(start, folder, [built("drainit"), *SETTINGS, "--"], server)
        with client(service) as request:
            return case(service, request)


def main():
    for protocol in PROTOCOLS:
        for case in (
            first_request_is_answered,
            later_request_is_answered,
            request_straight_after_another_is_answered,
            idle_connection_lets_the_drain_end,
        ):
            # A container prints its output when it is closed.
            with contextlib.redirect_stdout(io.StringIO()), ThreadPoolExecutor(5) as pool:
                count = sum(pool.map(try_once, [protocol] * TRIALS, [case] * TRIALS))
            print(f"{protocol}: {case.__name__.replace('_', ' ')}: {count} of {TRIALS}", flush=True)


if __name__ == "__main__":
    main()
