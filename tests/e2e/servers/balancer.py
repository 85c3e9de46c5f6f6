"""A balancer that, like kube-proxy, chooses a server for each new connection and never moves one."""

import contextlib
import socket
import socketserver
import threading


def pass_on(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


class Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.backend)) as backend:
            answers = threading.Thread(target=pass_on, args=[backend, self.request], daemon=True)
            answers.start()
            pass_on(self.request, backend)
            answers.join()


@contextlib.contextmanager
def balancer(backend):
    """Yields an object with the `port` to send to. Set its `backend` to another port to move new clients."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection) as server:
        server.daemon_threads = True
        server.backend, server.port = backend, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()
