"""Ways to make a run meet trouble at a chosen moment.

`when` lists patterns for Python's audit events, in order.
"""

import json
from pathlib import Path

from lab import Spec

SITE = "/usr/lib/python3/dist-packages"
SABOTEUR = {
    f"{SITE}/saboteur.py": Path(__file__).with_name("saboteur.py").read_text(),
    f"{SITE}/saboteur.pth": "import saboteur\n",
}
KILL = "kill -9 {module} {transaction}"
RESTART = r"Popen.*'restart'"


def sabotaged(runtime, when, do, files=None, **options):
    """A node that boots with its orders."""
    orders = {"/etc/sabotage": json.dumps({"when": when, "do": do})}
    return Spec(
        runtime,
        files=SABOTEUR | orders | (files or {}),
        setup="cp /etc/sabotage /run/sabotage",
        **options,
    )


def arm(node, when, do=KILL):
    """Give orders for its next transaction to a node that has the files of SABOTEUR."""
    node.write("/run/sabotage", json.dumps({"when": ["os.fork", *when], "do": do}))
