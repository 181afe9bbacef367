"""An image that the kubelet's runtime lacks, while the node has it in another store or name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from ...module_utils._images.identity import is_same, name_ending
from ...module_utils._protocol.images import CopiesAnswer, CopiesQuestion, FoundImage, HeldImage
from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding, Severity
from .._core.fixes import RunPlaybook
from .._core.wording import some_of
from .._features.preload.change import Preload
from .._features.preload.orders import images_question
from .._features.preload.pins import can_pin
from .._features.preload.sources import is_in_own_store, name_of
from .._features.preload.wanted import OnTheNode, WantedImage, stored_name
from .._runtimes.interface.runtime import Runtime
from .pull_targets import PullTarget
from .pull_trace import PullTrace
from .rehearsal import Remedy, rehearsed

# With any other failure there is a registry to pull from, and it is the pull that needs mending.
NO_REGISTRY_TO_MEND = (Code.DNS, Code.UNREACHABLE, Code.PROXY, Code.IMAGE_NOT_FOUND)
_BARE_NAMES = f"{names.DOCKER_HUB}/library/"
_PULL_POLICY = (
    "A pod whose imagePullPolicy is Always, as it is by default for the tag latest, "
    "must get IfNotPresent to use the node's copy."
)


def _copies_question(runtime: Runtime, image: names.Image) -> CopiesQuestion:
    return {"type": "image_copies", "images": [stored_name(image)], "unless_in": runtime.daemon.id}


def look_for(runtime: Runtime, images: Sequence[names.Image]) -> Sequence[Finding]:
    """Ask the node ahead of the traces, so that all share one look."""
    if runtime.daemon.is_ready:
        runtime.plan.snapshot.ask_together(
            [_copies_question(runtime, image) for image in images]
            + [images_question([stored_name(image)]) for image in images]
        )
    return ()


def whereabouts(runtime: Runtime, image: names.Image) -> CopiesAnswer | None:
    snapshot = runtime.plan.snapshot
    question = _copies_question(runtime, image)
    return snapshot.ask(question) if snapshot.has_answer(question) else None


def _runnable_copies(runtime: Runtime, image: names.Image) -> list[FoundImage]:
    answer = whereabouts(runtime, image)
    architecture = runtime.plan.snapshot.architecture
    copies = answer["copies"] if answer else []
    return [found for found in copies if name_of(found) and found["architecture"] == architecture]


def other_tags(runtime: Runtime, image: names.Image) -> list[FoundImage]:
    """Return the node's copies of an image under any other tag, the newest version first."""

    def version(found: FoundImage) -> list[int]:
        return [int(number) for number in re.findall(r"[0-9]+", name_ending(found["name"]))]

    ending = name_ending(str(image))
    others = [
        each for each in _runnable_copies(runtime, image) if name_ending(each["name"]) != ending
    ]
    return sorted(sorted(others, key=_rank), key=version, reverse=True)


def held_image(runtime: Runtime, image: names.Image) -> HeldImage | None:
    snapshot = runtime.plan.snapshot
    name = stored_name(image)
    question = images_question([name])
    store = snapshot.ask(question).get(runtime.daemon.id) if snapshot.has_answer(question) else None
    return store["images"][name] if isinstance(store, dict) else None


@dataclass(frozen=True)
class Misplaced:
    runtime: Runtime
    image: names.Image
    copies: list[FoundImage]  # those whose names fit best

    @classmethod
    def find(cls, runtime: Runtime, image: names.Image) -> Misplaced | None:
        by_fit: dict[tuple[bool, int], list[FoundImage]] = {}
        for found in _runnable_copies(runtime, image):
            name = name_of(found)
            is_the_wanted = found["name"] == stored_name(image) and is_in_own_store(runtime, found)
            if name and name_ending(name) == name_ending(str(image)) and not is_the_wanted:
                by_fit.setdefault(_fit(names.split_image(name), image), []).append(found)
        return cls(runtime, image, sorted(by_fit[max(by_fit)], key=_rank)) if by_fit else None

    @property
    def has_the_name(self) -> bool:
        return name_of(self.copies[0]) == stored_name(self.image)

    @property
    def may_be_another_image(self) -> bool:
        """Two registries' `app:1` need have nothing in common. A local build has no registry."""
        other = names.split_image(str(name_of(self.copies[0])))
        has_the_name, shared_parts = _fit(other, self.image)
        is_local_build = other.registry == "localhost" or str(other).startswith(_BARE_NAMES)
        return not (has_the_name or shared_parts > 1 or is_local_build)

    @property
    def sentence(self) -> str:
        found = self.copies[0]
        if is_in_own_store(self.runtime, found):
            return f"The node has {self.image} only under another name, {found['name']}."
        other_name = "" if self.has_the_name else f" as {found['name']}"
        return (
            f"The node has {self.image}{other_name} in {_place(found)}, "
            f"where pods on {self.runtime.name} do not look."
        )

    def finding(
        self,
        code: Code,
        severity: Severity,
        failure: str,
        evidence: str,
        *,
        may_be_pulled: bool = True,
    ) -> Finding:
        """`failure` says in whole sentences what comes of it."""
        message = f"{self.sentence} {failure}"
        if may_be_pulled and self.image.reference == "latest":
            message += f" {_PULL_POLICY}"
        return self._remedy().given_to(Finding(code, severity, message, evidence=evidence))

    def note(self) -> Finding:
        fix = "If the pull cannot be mended, copy it with `copy_from` in nodemend_preload."
        return Finding(Code.MISPLACED_IMAGE, "note", self.sentence, fix)

    def lookalike_note(self) -> Finding:
        message = (
            f"The node has {self.copies[0]['name']}, whose name ends as that of {self.image} does. "
            "Run the fix only if you know that they are the same image."
        )
        return self._remedy().given_to(Finding(Code.MISPLACED_IMAGE, "note", message))

    def _remedy(self) -> Remedy:
        runtime = self.runtime
        found = self.copies[0]
        if "stopped_unit" in found:
            return Remedy(
                f"Start {found['stopped_unit']} for a while, and diagnose again to have it copied. "
                "Or give nodemend_preload an `archive`."
            )
        if not self.has_the_name and not all(is_same(found, other) for other in self.copies[1:]):
            listed = some_of([f"{each['name']} in {_place(each)}" for each in self.copies])
            return Remedy(
                f"These are different images: {listed}. "
                "Choose one with `copy_from` and `copy_of` in an entry of nodemend_preload."
            )

        source = OnTheNode(None, None, str(name_of(found)))
        entry: dict[str, object] = {"name": stored_name(self.image)}
        if not is_in_own_store(runtime, found):
            source = OnTheNode(found["owner"], found["store"]["namespace"] or None, source.name)
            entry["copy_from"] = source.place
        if not self.has_the_name or source.owner is None:
            entry["copy_of"] = source.name
        return preloading(runtime, entry, WantedImage(self.image, source), self.copies)


def preloading(
    runtime: Runtime,
    entry: dict[str, object],
    wanted: WantedImage,
    copies: list[FoundImage] | None = None,
) -> Remedy:
    """Return the remedy for one entry, which also keeps the image where that can be done."""
    if can_pin(runtime):
        entry = {**entry, "pin": True}
        wanted = replace(wanted, pin=True)
    run = RunPlaybook("preload_images", {"preload": [entry]})
    return rehearsed(runtime.plan, run, [Preload([wanted], copies)])


def _fit(name: names.Image, wanted: names.Image) -> tuple[bool, int]:
    """Both end alike. The more of their paths they share, the likelier they are one image."""
    pairs = zip(*(reversed(each.repository.split("/")) for each in (name, wanted)), strict=False)
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return stored_name(name) == stored_name(wanted), shared


def _rank(found: FoundImage) -> tuple[bool, bool]:
    """Docker itself lists the images that it keeps in containerd."""
    return "stopped_unit" in found, found["store"]["namespace"] == "moby"


def _place(found: FoundImage) -> str:
    store = found["store"]
    if store["kind"] != "containerd":
        return f"{store['kind'].capitalize()}'s store"
    owner = "" if found["owner"] == "containerd" else f"{found['owner']}'s "
    return f"the namespace {store['namespace']} of {owner}containerd at {store['socket']}"


def images_of(targets: Sequence[PullTarget]) -> list[names.Image]:
    return [target.image for target in targets if target.image]


def explained(trace: PullTrace, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the findings of a pull, with a misplaced image as its cause if that is what it is."""
    image = trace.target.image
    has_failed = trace.attempts and not (trace.probe_works or trace.works)
    for finding in findings:
        if not (image and has_failed and finding.code == trace.culprit.code):
            yield finding
        elif trace.copy:
            yield _of_loaded_image(trace, image, finding)
        else:
            yield from _of_missing_image(trace, image, finding)


def _of_missing_image(trace: PullTrace, image: names.Image, failure: Finding) -> Iterator[Finding]:
    misplaced = Misplaced.find(trace.runtime, image)
    if not misplaced or not _is_beyond_mending(trace, failure):
        yield failure
        if misplaced and misplaced.has_the_name:
            yield misplaced.note()
    elif misplaced.may_be_another_image:
        yield from (failure, misplaced.lookalike_note())
    else:
        if failure.code == Code.PROXY:
            yield failure  # the copy does not help the node's other pulls
        severity = "error" if trace.target.is_asked else failure.severity
        yield misplaced.finding(Code.MISPLACED_IMAGE, severity, _why(trace), failure.evidence)


def _of_loaded_image(trace: PullTrace, image: names.Image, failure: Finding) -> Finding:
    """An image that no pull has brought is not meant to be pulled."""
    if failure.severity == "note" or not _is_beyond_mending(trace, failure):
        return failure
    name = trace.runtime.name
    held = held_image(trace.runtime, image)
    if held and held["is_preloaded"]:
        message = f"{name} has {image} preloaded. {_why(trace)}"
        return replace(failure, severity="note", message=message, fix=_PULL_POLICY)
    has_failed = trace.target.source in ("pasted", "pod")
    if held and has_failed and trace.copy and not trace.copy["digests"]:
        message = (
            f"{name} has {image}, which was loaded by hand. Unless the error is older than that, "
            f"the pod's imagePullPolicy makes it pull all the same. {_why(trace)}"
        )
        return Finding(Code.POD_SPEC, "warning", message, _PULL_POLICY, failure.evidence)
    return failure


def _why(trace: PullTrace) -> str:
    culprit = trace.culprit
    return f"Its pull fails: {culprit.failure(culprit.endpoint.host).message}"


def _is_beyond_mending(trace: PullTrace, failure: Finding) -> bool:
    # Docker Hub refuses access to whatever it lacks, such as an image that was built on the node.
    is_not_on_hub = failure.code == Code.UNAUTHORIZED and trace.target.registry == names.DOCKER_HUB
    has_command = isinstance(failure.fix, RunPlaybook) and not failure.fix.needs
    return (failure.code in NO_REGISTRY_TO_MEND or is_not_on_hub) and not has_command
