"""A stand-in for many nodes: each answers as one real lab node answered the same request."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: recorded
short_description: Replays a lab node's answers
description: Replays a lab node's answers.
extends_documentation_fragment: [connection_pipelining]
"""

# The rest of a module differs from run to run, as does the command that becomes root.
_ARGUMENTS = re.compile(rb"\n(?:params=|ARGUMENTS = ).*")


class Connection(ConnectionBase):  # type: ignore[misc]
    transport = "recorded"
    has_pipelining = True

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        lab_node = json.loads(os.environ["NODEMEND_LAB_RECORDED"])
        arguments = _ARGUMENTS.search(in_data or b"")
        request = arguments[0] if arguments else cmd.encode()
        recording = Path(lab_node["folder"], hashlib.sha256(request).hexdigest())
        if lab_node["records"]:
            command = [*lab_node["shell"], cmd]
            recording.write_bytes(subprocess.check_output(command, input=in_data or b""))
        # Hosts with one boot id would be taken for one machine.
        own_boot_id = self._play_context.remote_addr
        answer = recording.read_bytes().replace(lab_node["boot_id"].encode(), own_boot_id.encode())
        return 0, answer, b""

    def _connect(self) -> Connection:
        return self

    def put_file(self, *_paths: Any) -> None:
        raise NotImplementedError("Turn pipelining on.")

    fetch_file = put_file

    def close(self) -> None:
        pass
