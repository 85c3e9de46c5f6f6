"""Servers whose work in flight is an HTTP request."""

import http.client
import http.server
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import PATIENCE, accepts, require

from .gate import PAYLOAD
from .workload import APPS, Workload


class WebServer(Workload):
    work_path = "/work"

    def get(self, path):
        """The body of a 200 response, or None."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request("GET", path, headers={"Connection": "close"})
            response = connection.getresponse()
            return response.read() if response.status == 200 else None
        except (OSError, http.client.HTTPException):
            return None
        finally:
            connection.close()

    def serves(self):
        return self.get("/") == b"ok"

    def begin_work(self):
        client = ThreadPoolExecutor()
        self._response = client.submit(self.get, self.work_path)
        client.shutdown(wait=False)
        self.gate.wait_for_reader()

    def stopping(self):
        return not accepts(self.port)

    def work_survived(self):
        return self._response.result() == PAYLOAD


class Proxy(WebServer):
    """A server in front of an upstream that lives outside the container."""

    def configure(self, name):
        gate = self.gate.path

        class Upstream(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                body = gate.read_bytes() if self.path == "/work" else b"ok"
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

        upstream = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
        self.cleanup.enter_context(upstream)
        threading.Thread(target=upstream.serve_forever, args=[0.02]).start()
        self.cleanup.callback(upstream.shutdown)

        text = (APPS / name).read_text()
        path = self.folder / name
        path.write_text(
            text.replace("@PORT@", str(self.port)).replace("@UPSTREAM@", str(upstream.server_port))
        )
        return path


class Nginx(Proxy):
    def prepare(self):
        return [require("nginx"), "-e", "stderr", "-p", self.folder, "-c", self.configure("nginx.conf")]


class Httpd(Proxy):
    def prepare(self):
        return [require("apache2"), "-DFOREGROUND", "-d", self.folder, "-f", self.configure("httpd.conf")]


class Gunicorn(WebServer):
    def prepare(self):
        self.install("web.py")
        return [require("gunicorn"), "--workers", "2", "--bind", f"127.0.0.1:{self.port}", "web"]

    def stopping(self):
        # The busy worker keeps the listening socket open.
        return "Handling signal: term" in self.output()


class GunicornWithHelper(Gunicorn):
    work_path = "/helper"


class NodeUnderNpm(WebServer):
    def prepare(self):
        self.install("package.json", "server.js")
        return [require("npm"), "start", "--no-update-notifier", "--cache", self.folder, "--", self.port]


class Jvm(WebServer):
    def prepare(self):
        return [
            require("java"),
            "-XX:-UsePerfData",
            "-XX:TieredStopAtLevel=1",
            APPS / "Server.java",
            self.port,
        ]
