"""HAProxy, with no retries, before one service. Once that is taken out, HAProxy answers "spare"."""

import socket

from harness import accepts, free_port, require, wait_until

from .service import address


class Balancer:
    def __init__(self, service, keeps_alive=False, check="", rules=""):
        """`check` has the options of the server's health check, and `rules` a line for its backend."""
        self.port, self._admin = free_port(), service.folder / "haproxy.sock"
        configuration = service.folder / "haproxy.cfg"
        configuration.write_text(f"""
            global
                nbthread 1
                maxconn 400
                stats socket {self._admin} level admin
            defaults
                mode http
                retries 0
                timeout connect 30s
                timeout client 60s
                timeout server 60s
                {"http-reuse always" if keeps_alive else "option http-server-close"}
            frontend clients
                bind 127.0.0.1:{self.port}
                acl is_out nbsrv(service) eq 0
                http-request return status 200 content-type text/plain string spare if is_out
                default_backend service
            backend service
                {rules}
                server app {address(service.host, service.port)} pool-purge-delay 1h {check}
        \n""")
        process = service.start(require("haproxy"), "-db", "-f", configuration)
        wait_until(lambda: process.pid and accepts(self.port), "HAProxy to listen")

    def take_service_out(self):
        self._ask("set server service/app state drain")

    def count(self, name):
        """One of the service's figures in HAProxy's statistics."""
        names, values = (line.split(",") for line in self._ask("show stat service 4 -1").splitlines()[:2])
        return int(values[names.index(name)] or 0)

    def _ask(self, command):
        with socket.socket(socket.AF_UNIX) as admin:
            admin.connect(str(self._admin))
            admin.sendall(f"{command}\n".encode())
            return admin.makefile().read()
