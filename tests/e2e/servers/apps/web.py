"""A WSGI application. /work reads the gate itself, /helper waits for a subprocess to read it."""

import subprocess
from pathlib import Path


def application(environ, start_response):
    match environ["PATH_INFO"]:
        case "/work":
            body = Path("gate").read_bytes()
        case "/helper":
            body = subprocess.check_output(["cat", "gate"])
        case _:
            body = b"ok"
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
