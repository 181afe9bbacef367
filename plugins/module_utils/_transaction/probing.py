"""Probes, whose code is imported only once it is needed.

A node compiles whatever it imports. This way it does so while it waits for other answers.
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
