"""What to ask at the first look at a node, so that a usual run needs no second."""

from __future__ import annotations

from ....module_utils._protocol.probes import ProbeSpec
from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.names import Image
from ..._core.registry import Access
from ..._core.route import Endpoint, own_url
from ..._core.settings import Settings
from ..._planning.questions import image_question
from ..._runtimes.shared import insecure_ranges
from ..registries.first_look import likely_probes
from .wanted import WantedPauseImage


def first_questions(wanted: WantedPauseImage, settings: Settings) -> list[Question]:
    image = wanted.name.whole
    if image is None or not settings.activate:
        return []

    questions: list[Question] = [image_question(str(image))]
    if settings.prove:
        probes = likely_probes(wanted.registry)
        if probes and wanted.access == Access():
            probes[0]["then"] = _follow_ups(image)
        questions += probes
    questions += insecure_ranges.likely_questions([wanted.registry])
    return questions


def anonymous_probes(image: Image) -> list[ProbeSpec]:
    """Return the probes that the first look may have made if nothing but the image was given."""
    over_https = Endpoint(own_url(image.registry)).probe_spec(image.registry, image)
    return [over_https, *_follow_ups(image).values()]


def _follow_ups(image: Image) -> dict[str, ProbeSpec]:
    """Return, by the way in which HTTPS fails, a probe that shows whether the image is private."""
    # Neither is secure, so neither has a login.
    over_http = Endpoint(own_url(image.registry, "http"))
    unverified = Endpoint(own_url(image.registry), verify=False)
    return {
        Code.HTTP_REGISTRY.value: over_http.probe_spec(image.registry, image),
        Code.UNTRUSTED_CA.value: unverified.probe_spec(image.registry, image),
    }
