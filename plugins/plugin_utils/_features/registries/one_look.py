"""Working through a list of registries at the cost of one more look at the node, at most."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from ....module_utils._protocol.questions import Question
from ..._core.findings import Refusals
from ..._core.registry import Registry
from ..._planning.snapshot import NeedMore
from ..._runtimes.interface.runtime import Runtime

Result = TypeVar("Result")


def for_each_registry(
    function: Callable[[Runtime, Registry], Result],
    runtime: Runtime,
    registries: Sequence[Registry],
) -> list[Result]:
    """Return the result for each registry.

    Or raise one NeedMore with all that the calls need, or else one Refusal with all their reasons.
    """
    results = []
    refusals = Refusals()
    needs_more = False
    paths: list[str] = []
    questions: list[Question] = []
    for registry in registries:
        try:
            with refusals.gathered(registry.name):
                results.append(function(runtime, registry))
        except NeedMore as need:
            needs_more = True
            paths += need.paths
            questions += need.questions
    if needs_more:
        raise NeedMore(dict.fromkeys(paths), questions)
    refusals.raise_any()
    return results
