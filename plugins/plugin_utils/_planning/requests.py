"""What an operator can ask for: a change to a node, or an answer about it."""

from __future__ import annotations

from abc import ABC, abstractmethod

from ...module_utils._protocol.questions import Question
from .._core.cluster_facts import ClusterFacts
from .._core.settings import Settings
from .plan import Plan


class Request:
    """Planning starts over whenever it needs another look, so a request may be called again."""

    def in_cluster(self, cluster: ClusterFacts) -> Request:
        """Return the request with whatever the cluster adds to it, or raise Refusal."""
        return self

    def questions(self, settings: Settings) -> list[Question]:
        """Return what to ask at the first look, so that a second is rarely needed."""
        return []

    def paths(self) -> list[str]:
        """Return the files and directories to read at the first look, besides the runtimes'."""
        return []


class Change(Request, ABC):
    """One piece of wanted state. Those that are planned together make one transaction."""

    optional = False  # on a node where it does not apply, the others go ahead without it
    edits_first = False  # it mends what the others must read
    follows_journal = False  # it knows which daemons need activating, so no runtime is asked

    @abstractmethod
    def edit(self, plan: Plan) -> None:
        """Change `plan.files`."""

    def verify(self, plan: Plan) -> None:
        """Look for side effects and add the proofs, once every change has made its edits."""

    def as_inventory(self) -> dict[str, object]:
        """Return the inventory variables that would make this change permanent."""
        return {}


class Query(Request, ABC):
    """A question about a node. It changes nothing."""

    @abstractmethod
    def answer(self, plan: Plan) -> None:
        """Add to `plan.findings` and `plan.returned`."""
