"""Name servers on loopback. The argument is JSON:

{"127.0.0.1": {"db.test": {"A": ["127.0.0.7"], "AAAA": "SERVFAIL"}}}

Any other name does not exist, any other type has no data, and "*" stands for every name.
A rule is a list of addresses, or one of the words in `reply`.
"""

import json
import socket
import struct
import sys
import threading

TYPES = {1: "A", 28: "AAAA"}
CODES = {"SERVFAIL": 2, "NXDOMAIN": 3, "REFUSED": 5}
ADDRESS = "127.0.0.7"
seen = set()


def record(kind, data):
    return b"\xc0\x0c" + struct.pack("!HHIH", kind, 1, 5, len(data)) + data


def reply(zone, query, over_tcp):
    """Returns the message or None, and its delay."""
    labels, at = [], 12
    while length := query[at]:
        labels.append(query[at + 1 : at + 1 + length].decode())
        at += 1 + length
    name, kind, question = ".".join(labels), query[at + 2], query[12 : at + 5]
    rules = zone.get(name, zone.get("*", {"A": "NXDOMAIN", "AAAA": "NXDOMAIN"}))
    rule = rules.get(TYPES[kind], [])
    is_repeat = (name, kind) in seen
    seen.add((name, kind))

    code, truncated, aliases, addresses = 0, False, [], [ADDRESS]
    match rule:
        case list():
            addresses = rule
        case "silent":
            return None, 0
        case "lost once" if not is_repeat:
            return None, 0
        case "only over TCP" if not over_tcp:
            truncated, addresses = True, []
        case "truncated, and no TCP":
            truncated = True
            if over_tcp:
                return None, 0
        case "alias":
            aliases = [record(5, b"\x04real\x00")]
        case "SERVFAIL" | "NXDOMAIN" | "REFUSED":
            code, addresses = CODES[rule], []
    family = socket.AF_INET if kind == 1 else socket.AF_INET6
    records = [record(kind, socket.inet_pton(family, address)) for address in addresses]
    if aliases:
        records = aliases + [b"\x04real\x00" + record[2:] for record in records]
    header = query[:2] + struct.pack("!5H", 0x8180 | truncated << 9 | code, 1, len(records), 0, 0)
    return header + question + b"".join(records), rules.get("delay", 0)


def serve_udp(server, zone):
    while True:
        query, client = server.recvfrom(512)
        message, delay = reply(zone, query, over_tcp=False)
        if message:
            threading.Timer(delay, server.sendto, [message, client]).start()


def serve_tcp(server, zone):
    while True:
        with server.accept()[0] as client, client.makefile("rb") as queries:
            while length := int.from_bytes(queries.read(2), "big"):
                message, _ = reply(zone, queries.read(length), over_tcp=True)
                if not message:
                    break
                client.sendall(len(message).to_bytes(2, "big") + message)


def main():
    for address, zone in json.loads(sys.argv[1]).items():
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        udp = socket.socket(family, socket.SOCK_DGRAM)
        udp.bind((address, 53))
        tcp = socket.create_server((address, 53), family=family)
        threading.Thread(target=serve_udp, args=(udp, zone)).start()
        threading.Thread(target=serve_tcp, args=(tcp, zone)).start()
    print("listening", flush=True)


if __name__ == "__main__":
    main()
