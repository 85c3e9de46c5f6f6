"""Each recipe of docs/recipes.md does what the page says, on the real server."""

import signal

import pytest

from .recipes import RECIPES
from .scenario import BEHIND_A_SHELL, drain, finish, with_delay

WITH_STOPSIGNAL = [title for title, recipe in RECIPES.items() if recipe.request != signal.SIGTERM]


@pytest.fixture
def follow(drainit, workload):
    """Stops a recipe's server with work in flight, and returns the exit code."""

    def follow(recipe, script=None):
        server = workload(recipe.workload)
        server.launch(with_delay(drainit, recipe.options), script)
        drain(server, recipe.request)
        code = finish(server)
        assert server.work_survived()
        return code

    return follow


@pytest.mark.parametrize("title", RECIPES)
def test_direct(follow, title):
    assert follow(RECIPES[title]) == RECIPES[title].direct_code


@pytest.mark.parametrize("title", RECIPES)
def test_behind_a_shell(follow, title):
    assert follow(RECIPES[title], BEHIND_A_SHELL) == RECIPES[title].shell_code


@pytest.mark.parametrize("title", WITH_STOPSIGNAL)
def test_a_background_job_that_ignores_the_stopsignal_does_not_hang_the_stop(follow, title):
    # The shell starts the job with INT and QUIT ignored, and WINCH is ignored by default.
    assert follow(RECIPES[title], "sleep infinity & exec {}") == RECIPES[title].direct_code


@pytest.mark.parametrize("title", RECIPES)
def test_a_disorderly_stop_loses_the_work(drainit, workload, title):
    """The control: without it, the tests above could pass on work that nothing endangers."""
    server = workload(RECIPES[title].workload)
    container = server.launch([drainit, "--"])
    container.signal(signal.SIGKILL)
    container.wait()
    server.release_work()
    assert not server.work_survived()
