"""A connection that refuses every use, so that a stand-in run can reach no machine."""

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: nowhere
short_description: Connects to nothing
description: Connects to nothing.
"""


class Connection(ConnectionBase):
    transport = "nowhere"

    def refuse(self, *arguments, **options):
        raise AssertionError("A stand-in run used its connection.")

    _connect = exec_command = put_file = fetch_file = refuse

    def close(self):
        pass
