"""Command lines as images have them. The witness plays java and node."""

import pytest

from .scenarios import receivers, survey

SCRIPT = '#!/bin/sh\nexec witness "$0" "$@"\n'


@pytest.mark.parametrize(
    ("line", "last_argument", "signalled", "code"),
    [
        ("-- ./script one", b"one", ["child"], 143),
        ("-g -- start.sh", b"/bin/start.sh", ["child", "member"], 143),
        ("-s -- witness -c config", b"config", ["child"], 143),
        ("-w -e 143 -- java -Xmx1g -jar app.jar", b"app.jar", ["child"], 0),
        ("node .", b".", ["child"], 143),
    ],
)
def test_entrypoint(alike, line, last_argument, signalled, code):
    seen = alike(survey(line, code=143, files={"script": SCRIPT, "bin/start.sh": SCRIPT}))
    assert seen["argv"][-1].endswith(last_argument)
    assert receivers(seen) == signalled
    assert seen["exit"] == code


def test_as_the_interpreter_of_a_script(alike):
    def scenario(trial):
        trial.write("script", f'#!{trial.install()} /bin/sh\nexec witness "$0" "$@"\n')
        trial.execute("./script", "one")
        trial.survey(7)

    seen = alike(scenario)
    assert seen["argv"] == [b"witness", b"./script", b"one"]
    assert seen["exit"] == 7
