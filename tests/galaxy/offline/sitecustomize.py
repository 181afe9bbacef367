"""Keeps every Python that has this folder on its path off the network, and notes each attempt."""

import os
import sys

_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")


def refuse_network(event, arguments):
    # Ansible tries getaddrinfo on the loopback address as it starts, which sends nothing.
    if event in _EVENTS and arguments[0] != "127.0.0.1":
        with open(os.environ["NODEMEND_TEST_ATTEMPTS"], "a") as attempts:
            print(sys.argv, event, arguments, file=attempts)
        raise OSError("This test is offline.")


sys.addaudithook(refuse_network)
