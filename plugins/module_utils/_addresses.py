"""The addresses that the node has for a name."""

from typing import List

from ._commands import run
from ._files import Json

_SECONDS = 5


def has_insecure_ranges(daemons: List[Json]) -> bool:
    """Only these runtimes choose by address whether to verify a registry, so no other node waits for a look-up."""
    return any(daemon["kind"] in ("docker", "crio") for daemon in daemons)


def addresses(name: str) -> List[str]:
    """Empty if it does not resolve. getent, unlike the resolver's own call, can be given a deadline."""
    lines = run(["getent", "--", "ahosts", name], timeout=_SECONDS).stdout.splitlines()
    return sorted({line.split()[0].partition("%")[0] for line in lines if line.strip()})
