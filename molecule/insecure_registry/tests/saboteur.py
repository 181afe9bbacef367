"""Runs in a node's Python, and does what /run/sabotage says at one moment of a transaction."""

import json
import os
import re
import sys

ORDERS = "/run/sabotage"


def ancestors():
    pid = os.getpid()
    while pid > 1:
        with open(f"/proc/{pid}/stat") as stat:
            pid = int(stat.read().rpartition(")")[2].split()[1])
        if pid > 1:
            yield pid


def arm():
    with open(ORDERS) as file:
        orders = json.load(file)
    patterns = list(orders["when"])
    module, connection = os.getpid(), list(ancestors())

    def hook(event, arguments):
        is_watched = patterns and event.startswith(("os.", "subprocess.", "socket."))
        if not (is_watched and re.search(patterns[0], f"{event} {arguments}")):
            return
        del patterns[0]
        if not patterns:
            os.unlink(ORDERS)
            pids = {
                "transaction": os.getpid(),
                "module": module,
                "connection": " ".join(map(str, connection)),
            }
            os.system(orders["do"].format(**pids))

    sys.addaudithook(hook)


if os.path.exists(ORDERS):
    arm()
