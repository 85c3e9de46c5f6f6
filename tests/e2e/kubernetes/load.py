"""Usage: load.py HOST PORT

Sends requests at a fixed rate, each on a new connection and with no retry, until standard input ends.
Prints the outcome of one trial request, and at the end a JSON object that counts each outcome.
"""

import collections
import http.client
import itertools
import json
import select
import sys
import time
from concurrent.futures import ThreadPoolExecutor

PER_SECOND = 50
LONGEST_RUN_SECONDS = 300
# How long the server takes over each request, in turn.
WORK_SECONDS = [0.05] * 9 + [2]


def request(host, port, seconds):
    connection = http.client.HTTPConnection(host, port, timeout=30)
    try:
        connection.request("GET", f"/work/{seconds}")
        status = connection.getresponse().status
        return "ok" if status == 200 else f"status {status}"
    except ConnectionRefusedError:
        return "refused"
    except ConnectionError:
        return "cut"
    except (OSError, http.client.HTTPException) as error:
        return repr(error)
    finally:
        connection.close()


def main(host, port):
    print(request(host, port, 0), flush=True)
    started = time.monotonic()
    requests = []
    with ThreadPoolExecutor(max_workers=4 * PER_SECOND) as pool:
        for number, seconds in zip(range(PER_SECOND * LONGEST_RUN_SECONDS), itertools.cycle(WORK_SECONDS)):
            until_due = started + number / PER_SECOND - time.monotonic()
            if select.select([sys.stdin], [], [], max(until_due, 0))[0]:
                break
            requests.append(pool.submit(request, host, port, seconds))
    print(json.dumps(collections.Counter(each.result() for each in requests)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
