"""Answers that stay the same unless someone changes the node, and so can be asked for again under the lock."""

import json
import re
from typing import Any, Callable, Dict, Optional

from .._files import Json, digest


def _whole(answer: Any) -> Any:
    return answer


def _firewall(answer: Json) -> Any:
    """The host's own rules, without counters or the chains that come and go with pods."""
    printed = answer.get("printed", {})
    listings = {name: text for name, text in printed.items() if name.endswith(("zones", "policies", "direct_rules"))}
    lines = [line for ruleset in answer.get("rulesets", ()) for line in ruleset["filter"]]
    rules = [re.sub(r" \[\d+:\d+\]$", "", line) for line in lines if re.match(r"(:|-A )(INPUT|FORWARD|ufw)", line)]
    return [listings, rules]


# For each type of question, the part of its answer that is stable.
STABLE_QUESTIONS: Dict[str, Callable[[Any], Any]] = {
    "certificates": _whole,
    "changes": _whole,
    "image": _whole,
    "pod_network": _firewall,
    "program": _whole,
}


def answer_digest(question: Json, answer: Any) -> Optional[str]:
    return digest(json.dumps(STABLE_QUESTIONS[question["type"]](answer), sort_keys=True).encode())
