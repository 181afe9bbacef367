"""What to ask at the first look at a node, so that a usual run needs no second.

These are guesses, made before anything is known of the node. A wrong one costs only another look.
"""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._protocol.questions import ProbeQuestion, Question
from ..._core import names
from ..._core.registry import Access, Registry
from ..._core.route import Endpoint, own_url
from ..._core.settings import Settings
from ..._planning.questions import early_reach_question, probe_question, running_images_question
from ..._runtimes.shared import insecure_ranges
from . import detection, pinning


def first_questions(registries: Sequence[Registry], settings: Settings) -> list[Question]:
    if not settings.activate:
        return []
    to_prove = []
    if settings.prove:
        to_prove = [registry for registry in registries if not registry.absent]

    questions: list[Question] = []
    for registry in to_prove:
        if registry.name != names.EVERY_OTHER and not registry.mirrors:
            questions.append(early_reach_question(registry.name))
    questions += insecure_ranges.likely_questions(registries)
    for registry in to_prove:
        questions += likely_probes(registry)
    questions.append(running_images_question())
    return questions


def likely_probes(registry: Registry) -> list[ProbeQuestion]:
    """Return the probes that the plan will want if the node has no settings for this registry."""
    probes = []
    for mirror in registry.mirrors or ():
        probes.append(_probe_of_url(registry, mirror.url, mirror.access))
    if registry.name != names.EVERY_OTHER and registry.fallback is not False:
        probes.append(_probe_of_registry_itself(registry))
    return probes


def _probe_of_registry_itself(registry: Registry) -> ProbeQuestion:
    access = registry.access
    if access.ca_fingerprint and not access.ca:
        return probe_question(pinning.fetching_probe(registry))
    if access.transport == "detect" and not access.ca and not access.client:
        return probe_question(detection.first_probe(registry), then=detection.follow_ups(registry))
    scheme = "http" if access.transport == "http" else "https"
    return _probe_of_url(registry, own_url(registry.name, scheme), access)


def _probe_of_url(registry: Registry, url: str, access: Access) -> ProbeQuestion:
    endpoint = Endpoint(
        url,
        verify=access.transport != "unverified",
        ca=access.ca or "",
        client=access.client.pem if access.client else "",
        login=detection.whole_login(access),
    )
    return probe_question(endpoint.probe_spec(registry.name, registry.image))
