"""Each recipe of docs/recipes.md does what the page says on the real server, and gets no warning."""

import signal

import pytest
from harness import PATIENCE

from .recipes import RECIPES
from .scenario import BEHIND_A_SHELL, DELAY, assert_clean, drain, finish

WITH_HANDLER = [title for title, recipe in RECIPES.items() if recipe.workload.has_handler]
WITH_DRAIN = [title for title, recipe in RECIPES.items() if "DRAINIT_DRAIN_TIMEOUT" in recipe.variables]
WITH_STOPSIGNAL = [title for title, recipe in RECIPES.items() if recipe.request != signal.SIGTERM]

# An operator's overrides. The rehearsal's tests use the recipes' own limits.
NO_HURRY = {"DRAINIT_GRACE": f"{PATIENCE}s"}
LONG_DRAIN = {**NO_HURRY, "DRAINIT_DRAIN_TIMEOUT": f"{PATIENCE // 2}s"}
NO_DRAIN = {**NO_HURRY, "DRAINIT_DRAIN_TIMEOUT": "0"}


@pytest.fixture
def stop_at_work(drainit, workload):
    """Gives a recipe's server its stop signal with work in flight, and returns the exit code."""

    def stop_at_work(recipe, script=None, request=None):
        server = workload(recipe.workload)
        server.launch([drainit, "--"], script, recipe.variables | NO_DRAIN).signal(request or recipe.request)
        code = finish(server)
        assert server.work_survived()
        assert_clean(server)
        return code

    return stop_at_work


@pytest.mark.parametrize("title", WITH_DRAIN)
def test_the_drain_serves_late_clients_and_waits_for_the_work(drainit, workload, title):
    recipe = RECIPES[title]
    server = workload(recipe.workload)
    server.launch([drainit, "--"], env=recipe.variables | LONG_DRAIN)
    drain(server, recipe.request)
    assert server.serves(), f"the drain did not last {DELAY} s"
    server.release_work()
    assert server.container.wait() == recipe.exit_code
    assert server.work_survived()
    assert server.report()["drain_ended_by"] == "quiet"
    assert_clean(server)


@pytest.mark.parametrize("title", WITH_HANDLER)
@pytest.mark.parametrize("script", [None, "{}"], ids=["direct", "sh -c"])
def test_work_finishes_after_the_stop_signal(stop_at_work, title, script):
    assert stop_at_work(RECIPES[title], script) == RECIPES[title].exit_code


@pytest.mark.parametrize("title", WITH_HANDLER)
def test_behind_a_script_with_more_steps(stop_at_work, title):
    recipe = RECIPES[title]
    # A shell ignores WINCH, and so gets TERM.
    dies_of = signal.SIGTERM if recipe.request == signal.SIGWINCH else recipe.request
    assert stop_at_work(recipe, BEHIND_A_SHELL) == 128 + dies_of


@pytest.mark.parametrize("title", WITH_STOPSIGNAL)
def test_a_runtime_that_sends_term_anyway(stop_at_work, title):
    assert stop_at_work(RECIPES[title], request=signal.SIGTERM) == RECIPES[title].exit_code


@pytest.mark.parametrize("title", WITH_STOPSIGNAL)
def test_a_background_job_that_ignores_the_stopsignal_does_not_hang_the_stop(stop_at_work, title):
    # The shell starts the job with INT and QUIT ignored, and WINCH is ignored by default.
    assert stop_at_work(RECIPES[title], "sleep infinity & exec {}") == RECIPES[title].exit_code


@pytest.mark.parametrize("title", RECIPES)
def test_a_disorderly_stop_loses_the_work(drainit, workload, title):
    """The control: without it, the tests above could pass on work that nothing endangers."""
    server = workload(RECIPES[title].workload)
    container = server.launch([drainit, "--"])
    container.signal(signal.SIGKILL)
    container.wait()
    server.release_work()
    assert not server.work_survived()
