"""Usage: grpc_server.py HOST PORT. Any call is answered after the seconds that its message spells."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc


def answer(message, _context):
    time.sleep(float(message))
    return b"app"


class AnyMethod(grpc.GenericRpcHandler):
    def service(self, _details):
        return grpc.unary_unary_rpc_method_handler(answer)


server = grpc.server(ThreadPoolExecutor(32), [AnyMethod()])
server.add_insecure_port(":".join(sys.argv[1:]))
server.start()
server.wait_for_termination()
