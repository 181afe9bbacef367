"""The addresses that the node has for a name."""

from typing import List

from ._commands import run

_SECONDS = 5


def addresses(name: str) -> List[str]:
    """Return the addresses of a name, or none if it does not resolve."""
    # getent, unlike the resolver's own call, can be given a deadline.
    output = run(["getent", "--", "ahosts", name], timeout=_SECONDS).stdout
    resolved = set()
    for line in output.splitlines():
        if line.strip():
            address_with_zone = line.split()[0]
            resolved.add(address_with_zone.partition("%")[0])
    return sorted(resolved)
