"""Images that a pod's policy of Never keeps the kubelet from pulling."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...module_utils._protocol.questions import LogQuestion
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.names import Image, valid_image
from .._explain.fault import Fault
from .._explain.records import records
from .._runtimes.interface.runtime import Runtime
from .misplaced_images import Misplaced, held_image, look_for
from .pull_targets import MOST_PULL_TARGETS

_WORDS = "is not present with pull policy of Never"
_NAMED_IMAGE = re.compile(
    rf"""image [\\"'\u201c]{{0,12}}([\w.:/@\[\]-]{{1,400}})[\\"'\u201d]{{0,12}} {_WORDS}"""
)
_FORBIDDEN = "A pod needs it, and its imagePullPolicy is Never."

# The kubelet tries such a pod again within a minute or two.
RECENT_REFUSALS: LogQuestion = {"type": "log", "pattern": _WORDS, "seconds": 330}


def images_in(text: str) -> list[Image]:
    if "Never" not in text:
        return []
    images: dict[Image, None] = {}
    for record in records(text):
        for name in _NAMED_IMAGE.findall("\n".join(record.readings)):
            if image := valid_image(name):
                images[image] = None
    return list(images)[:MOST_PULL_TARGETS]


def findings(runtime: Runtime, pasted: list[Image]) -> Iterator[Finding]:
    if not runtime.daemon.is_ready:
        return
    logged: list[Image] = []
    if runtime.kubelet and not runtime.plan.settings.stuck_pods:  # which are more up to date
        lines = runtime.plan.snapshot.ask(RECENT_REFUSALS).get(runtime.kubelet.daemon.id, [])
        logged = images_in("\n\n".join(reversed(lines)))
    images = list(dict.fromkeys([*pasted, *logged]))
    look_for(runtime, images)

    for image in images:
        if not held_image(runtime, image):
            yield from of_missing_image(runtime, image, is_needed_now=image in logged)
        elif image in pasted:
            message = f"{runtime.name} has {image}, so the error is older or from another node."
            yield Finding(Code.NOT_REPRODUCED, "note", message)


def of_missing_image(runtime: Runtime, image: Image, *, is_needed_now: bool) -> Iterator[Finding]:
    misplaced = Misplaced.find(runtime, image)
    if misplaced and not misplaced.may_be_another_image:
        yield misplaced.finding(Code.MISPLACED_IMAGE, "error", _FORBIDDEN, "", may_be_pulled=False)
        return
    if misplaced:
        yield misplaced.lookalike_note()
    message = f"No store on the node has {image}. {_FORBIDDEN}"
    fix = (
        "Give nodemend_preload its `archive`, or its name if a registry has it, "
        "and run playbooks/preload_images.yml."
    )
    yield Finding(Code.POD_SPEC, "error" if is_needed_now else "warning", message, fix)


def has_answered(runtimes: Sequence[Runtime], fault: Fault) -> bool:
    """Return whether `findings` has said all that there is to say of a pasted error."""
    return any(runtime.daemon.is_ready for runtime in runtimes) and bool(images_in(fault.text))
