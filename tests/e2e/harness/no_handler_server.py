#!/usr/bin/python3
"""A web server for test images, on port 8080. It keeps connections alive, and SIGTERM kills it at once.

/work/SECONDS takes that long. Every answer is the host's name.
"""

import socket
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path.startswith("/work/"):
            time.sleep(float(self.path.removeprefix("/work/")))
        body = socket.gethostname().encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingTCPServer):
    request_queue_size = 128


if __name__ == "__main__":
    server = Server(("", 8080), Handler)
    print("server: listening", flush=True)
    server.serve_forever()
