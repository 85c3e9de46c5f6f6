"""What the manual promises for TLS and gRPC. measure_protocols.py shows where the promise ends."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from .protocols import PROTOCOLS
from .service import QUIET, SETTINGS


@pytest.mark.parametrize("protocol", ["TLS 1.2", "TLS 1.3"])
def test_a_slow_request_on_a_used_tls_connection_holds_the_drain(serve, protocol):
    server, client = PROTOCOLS[protocol]
    service = serve(server, settings=[*SETTINGS, "--drain-delay", "2s"])
    with client(service) as request:
        assert request(0.1)
        service.request_stop()
        assert request(2 + 2 * QUIET)
        service.wait_for_stop()
    assert service.warnings() == []


@pytest.mark.parametrize("protocol", ["TLS 1.3", "gRPC"])
def test_a_quiet_time_longer_than_the_slowest_request_loses_none(serve, protocol):
    server, client = PROTOCOLS[protocol]
    service = serve(server, settings=[*SETTINGS, "--drain-quiet", "4s"])

    def first_request():
        with client(service) as request:
            return request(2)

    service.request_stop()
    with ThreadPoolExecutor(8) as pool:
        requests = []
        for _ in range(8):
            requests.append(pool.submit(first_request))
            time.sleep(0.4)
    assert all(request.result() for request in requests)
    service.wait_for_stop()
