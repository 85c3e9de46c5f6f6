import pytest

from .service import SETTINGS, Service


@pytest.fixture
def serve(start, workdir, drainit):
    """Starts a server under drainit."""

    def serve(server, host="127.0.0.1", settings=SETTINGS):
        return Service(start, workdir, [drainit, *settings, "--"], server, host)

    return serve
