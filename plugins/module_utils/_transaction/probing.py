"""Probes during a transaction.

Most probes are made while observing, and a node compiles whatever it imports. So their code is
imported only once it is needed.
"""

from typing import TYPE_CHECKING, Dict

if TYPE_CHECKING:
    from .._protocol.probes import ProbeResult, ProbeSpec


def probe(spec: "ProbeSpec", env: Dict[str, str]) -> "ProbeResult":
    from .._probe import registry

    return registry.probe(spec, env)


def forget_roots() -> None:
    """Have the next probe read the trust store again, since a change may have rewritten it."""
    from .._probe import trust

    trust.forget_roots()
