"""A small web application that knows nothing of drainit."""

import socket
import time
from wsgiref.types import StartResponse, WSGIEnvironment


def app(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    if environ["PATH_INFO"] == "/health":
        text = "ok"
    else:
        time.sleep(0.05)
        text = f"Hello from {socket.gethostname()}"
    body = f"{text}\n".encode()
    start_response("200 OK", [("Content-Type", "text/plain"), ("Content-Length", str(len(body)))])
    return [body]
