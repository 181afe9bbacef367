"""What `fix_insecure_registry` does when no registry is named: find them in the node's journal, and change nothing."""

from __future__ import annotations

import re

from ....module_utils._protocol.questions import Question
from ....module_utils._pull_errors import PROBE_REPOSITORY
from ..._core.catalogue import Code
from ..._core.findings import BadInput, Refusal
from ..._core.fixes import RunPlaybook
from ..._core.names import valid_registry
from ..._core.settings import Settings
from ..._planning.plan import Plan
from ..._planning.requests import Query
from ..._runtimes.selection import select

_ERROR = "server gave HTTP response to HTTPS client"
_QUESTION = {"type": "log", "pattern": _ERROR, "seconds": 7 * 24 * 3600}
_ASKED_HOST = re.compile(r"https://([\w.:\[\]-]+)/v2/")


class SuggestRegistries(Query):
    def questions(self, settings: Settings) -> list[Question]:
        return [_QUESTION]

    def answer(self, plan: Plan) -> None:
        select(plan)
        lines = [
            line
            for log in plan.snapshot.ask(_QUESTION).values()
            for line in log
            if PROBE_REPOSITORY not in line
        ]
        found = sorted(
            {
                name
                for line in lines
                for name in map(valid_registry, _ASKED_HOST.findall(line))
                if name
            }
        )
        if not found:
            message = (
                f"No registry was named, and the node's journal has no '{_ERROR}' in the last week."
            )
            raise BadInput(
                message,
                RunPlaybook("fix_insecure_registry", {"registry": "HOST:PORT"}, "Name one:"),
            )
        message = f"No registry was named, so nothing was changed. The node's journal shows '{_ERROR}' for: "
        raise Refusal(
            Code.HTTP_REGISTRY,
            message + ", ".join(found),
            RunPlaybook("fix_insecure_registry", {"registry": ",".join(found)}),
        )
