"""Which firewall a command changes.

Commands on one firewall build on each other, so they are undone in order.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

_PROGRAMS = {"firewalld": "firewall-cmd", "ufw": "ufw", "iptables": "ip6?tables(-nft|-legacy)?"}


def firewalls_changed_by(programs: Iterable[str]) -> set[str]:
    firewalls = set()
    for program in programs:
        for firewall, pattern in _PROGRAMS.items():
            if re.fullmatch(pattern, program):
                firewalls.add(firewall)
    return firewalls
