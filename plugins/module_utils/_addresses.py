"""The addresses that the node has for a name."""

from typing import TYPE_CHECKING, List

from ._commands import run

if TYPE_CHECKING:
    from ._protocol.daemons import DaemonFacts

_SECONDS = 5


def has_insecure_ranges(daemons: List["DaemonFacts"]) -> bool:
    """Tell whether any runtime chooses by a registry's address whether to verify it."""
    return any(daemon["kind"] in ("docker", "crio") for daemon in daemons)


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
