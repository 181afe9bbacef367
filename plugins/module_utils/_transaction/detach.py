"""Finishing a transaction even if the connection that started it is lost."""

import json
import os
import signal
from typing import Callable

from .._files import Json


def detached(work: Callable[[], Json]) -> Json:
    """Run `work` in a session of its own, out of reach of the signals that sshd and sudo send on a hang-up."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reader)
            os.setsid()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(nowhere, descriptor)
            outcome = json.dumps(work())
            with open(writer, "w") as pipe:
                pipe.write(outcome)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        reply = pipe.read()
    os.waitpid(child, 0)
    killed = {"code": "interrupted", "message": "The transaction was killed on the node.", "evidence": ""}
    return json.loads(reply) if reply else {"status": "failed", "failure": killed}
