"""A small web application: / does some work, and /ready is for the load balancer."""

import socket
import subprocess
import time
from wsgiref.types import StartResponse, WSGIEnvironment


def app(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    if environ["PATH_INFO"] == "/ready":
        # The application is not signalled during the drain, so it asks drainit.
        ready = subprocess.run(["/drainit", "probe", "--ready"], capture_output=True).returncode == 0
        status, text = ("200 OK", "ready") if ready else ("503 Service Unavailable", "draining")
    else:
        time.sleep(0.05)
        status, text = "200 OK", f"Hello from {socket.gethostname()}"
    body = f"{text}\n".encode()
    start_response(status, [("Content-Type", "text/plain"), ("Content-Length", str(len(body)))])
    return [body]
