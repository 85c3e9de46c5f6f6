"""Scenarios that several tests share."""

import os
import shlex
import signal

FAULTS = [
    signal.SIGILL,
    signal.SIGTRAP,
    signal.SIGABRT,
    signal.SIGBUS,
    signal.SIGFPE,
    signal.SIGSEGV,
    signal.SIGSYS,
]
# glibc keeps these for its threads.
RESERVED = [32, 33]


def survey(line, code=0, files=None, **options):
    """Trial.survey of the arguments in `line`. `files` maps names of executables to their contents."""

    def scenario(trial):
        for name, content in (files or {}).items():
            trial.write(name, content)
        trial.launch(*shlex.split(line), **options)
        trial.survey(code)

    return scenario


def send_each(line, numbers, **options):
    """Sends the init one signal after another, noting who receives each."""

    def scenario(trial):
        trial.launch(*shlex.split(line), **options)
        trial.meet_family()
        for number in numbers:
            trial.note_who_receives(number)
        trial.child.exit(0)
        trial.finish()

    return scenario


def kill_child(line, number):
    def scenario(trial):
        trial.launch(*shlex.split(line))
        os.kill(trial.meet_child().pid, number)
        trial.finish()

    return scenario


def receivers(seen, number=signal.SIGTERM):
    return [role for role, numbers in seen[f"signal {number}"].items() if numbers == [number]]
