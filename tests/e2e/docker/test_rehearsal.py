"""A rehearsal in `docker run`, on an unchanged image."""

from .container import LOCKED_DOWN

OPTIONS = [*LOCKED_DOWN, "--network=none"]


def test_the_example_passes_by_one_variable(web_image, run_container):
    container = run_container(*OPTIONS, "--env=DRAINIT_REHEARSE=http://:8000/", web_image)
    assert container.wait() == 0
    assert "rehearsal: passed" in container.output()
    assert "Shutting down: Master" in container.output()


def test_a_server_with_no_handler_passes_with_the_manuals_lines(no_handler_image, run_container):
    container = run_container(*OPTIONS, "--env=DRAINIT_REHEARSE=http://:8080/work/0.5", no_handler_image)
    assert container.wait() == 0
    assert "rehearsal: passed" in container.output()


def test_with_the_drain_switched_off_it_fails_and_names_the_cure(no_handler_image, run_container):
    variables = ["--env=DRAINIT_REHEARSE=http://:8080/work/0.5", "--env=DRAINIT_DRAIN_TIMEOUT=0"]
    container = run_container(*OPTIONS, *variables, no_handler_image)
    assert container.wait() == 1
    assert "use --drain-timeout" in container.output()
