"""Usage: health_server.py PORT SOCKET [TLS-PORT CERT KEY CA]

A grpcio server with the health service. It refuses a call whose x-token is not "right".
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse


class Health(health.HealthServicer):
    def Check(self, request, context):
        if dict(context.invocation_metadata()).get("x-token", "right") != "right":
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "jeton erroné")
        return super().Check(request, context)


def main(port, socket, tls_port=None, *files):
    service = Health()
    for name in ["SERVING", "NOT_SERVING", "UNKNOWN"]:
        service.set(f"my.{name}", HealthCheckResponse.ServingStatus.Value(name))
    server = grpc.server(ThreadPoolExecutor(2))
    health_pb2_grpc.add_HealthServicer_to_server(service, server)
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.add_insecure_port(f"unix:{socket}")
    if tls_port:
        cert, key, ca = (Path(file).read_bytes() for file in files)
        credentials = grpc.ssl_server_credentials([(key, cert)], ca, require_client_auth=True)
        server.add_secure_port(f"127.0.0.1:{tls_port}", credentials)
    server.start()
    print("serving", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
