"""Answers that stay the same unless someone changes the node, and so can be asked for again under the lock."""

import json
from typing import Any, Callable, Dict, Optional

from .._files import Json, digest


def _whole(answer: Any) -> Any:
    return answer


# For each type of question, the part of its answer that is stable.
STABLE_QUESTIONS: Dict[str, Callable[[Any], Any]] = {
    "certificates": _whole,
    "changes": _whole,
    "image": _whole,
    "program": _whole,
}


def answer_digest(question: Json, answer: Any) -> Optional[str]:
    return digest(json.dumps(STABLE_QUESTIONS[question["type"]](answer), sort_keys=True).encode())
