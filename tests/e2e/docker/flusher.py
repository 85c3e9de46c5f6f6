"""A stand-in application for images that hold only a shell."""

# It flushes only when the test lets it, and the test lets it only once the wrapping shell is gone.
# An init that leaves with that shell therefore always loses the flush.
SCRIPT = """\
flush() {
    while kill -0 $PPID 2>/dev/null; do sleep 0.05; done
    echo flushing
    until [ -e /work/may-flush ]; do sleep 0.05; done
    echo flushed
    exit
}
trap flush TERM
echo started
while :; do sleep 0.05; done
"""
COMMAND = ["sh", "-c", "sh /work/flusher; true"]


def options(workdir):
    """The options of a container that runs COMMAND."""
    (workdir / "flusher").write_text(SCRIPT)
    return ["--volume", f"{workdir}:/work", "--network=none"]


def finish_stop(container, workdir):
    """Sees a stop that has begun through the flush, and returns the exit code."""
    container.wait_for_output("flushing")
    (workdir / "may-flush").touch()
    code = container.finish_stop()
    assert "flushed" in container.output()
    return code
