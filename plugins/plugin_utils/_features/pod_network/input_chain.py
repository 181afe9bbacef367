"""An INPUT chain that drops, where neither ufw nor firewalld owns it.

This is only reported: such rules are the host's own security policy.
"""

from __future__ import annotations

from collections.abc import Iterator

from . import filters
from .fault import Fault
from .state import NetworkState

_ADVICE = "Accept the pod range as a source there, and in whatever loads those rules."


def check_input_chain(state: NetworkState) -> Iterator[Fault]:
    misses_api = state.host.is_cut_off("node")
    for ruleset, network in filters.rulesets_with_ranges(state):
        if ruleset.has_ufw or ruleset.has_firewalld:
            continue
        drop = filters.stopping_drop(state, ruleset, "INPUT", network)
        if drop and misses_api:
            message = "The INPUT chain drops traffic from pods to the API server's port."
            evidence = f"{ruleset.program} {drop.rule}"
            yield Fault(message=message, evidence=evidence, severity="error", advice=_ADVICE)
            continue
        parts = filters.opened_parts(state, ruleset, "INPUT", network)
        if parts:
            message, evidence = state.describe_partly_open("The INPUT chain", parts)
            yield Fault(message=message, evidence=evidence, advice=_ADVICE)

    if misses_api:
        message = (
            "An nftables chain drops incoming traffic by default, "
            "and pods cannot reach the API server."
        )
        yield from filters.dropping_nft_chains(state.host, "input", message)
