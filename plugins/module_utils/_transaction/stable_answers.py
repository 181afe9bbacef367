"""Answers that stay the same unless someone changes the node.

The controller sends a digest of each that a plan relied on, and the node asks again under its lock.
"""

import json
import re
from typing import TYPE_CHECKING, cast

from .._files import sha256

if TYPE_CHECKING:
    from .._protocol.network import PodNetworkFacts
    from .._protocol.questions import Answer, StableQuestion

STABLE_QUESTIONS = ("certificates", "changes", "image", "pod_network", "program")

_FIREWALLD_LISTINGS = ("zones", "policies", "direct_rules")
_HOST_CHAIN = re.compile(r"(:|-A )(INPUT|FORWARD|ufw)")
_COUNTERS = re.compile(r" \[\d+:\d+\]$")


def answer_digest(question: "StableQuestion", answer: "Answer") -> str:
    stable_part: object = answer
    if question["type"] == "pod_network":
        stable_part = _firewall_rules(cast("PodNetworkFacts", answer))
    return sha256(json.dumps(stable_part, sort_keys=True).encode())


def _firewall_rules(facts: "PodNetworkFacts") -> object:
    """Return the host's own rules, without counters or the chains that come and go with pods."""
    printed = facts.get("printed", {})
    listings = {name: text for name, text in printed.items() if name.endswith(_FIREWALLD_LISTINGS)}
    rules = []
    for ruleset in facts.get("rulesets", []):
        for line in ruleset["filter"]:
            if _HOST_CHAIN.match(line):
                rules.append(_COUNTERS.sub("", line))
    return [listings, rules]
