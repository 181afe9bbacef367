"""A container, as any runtime lists it."""

from typing import Dict, Iterable, List, NamedTuple, Optional, Tuple


class Container(NamedTuple):
    owner: str  # its pod, or else its own name
    image: str  # the id or digest of its image
    image_name: str  # what its creator called the image

    @property
    def is_in_pod(self) -> bool:
        return "/" in self.owner  # as in `pod_name`; no container's own name has one


def latest(attempts: Iterable[Tuple[str, float, Container]]) -> List[Container]:
    """Return the newest container in each place. An older one may have had another image."""
    by_age = sorted(attempts, key=lambda attempt: attempt[1])
    return list({place: container for place, _created, container in by_age}.values())


def pod_name(labels: Dict[str, str]) -> Optional[str]:
    """Return the pod that the kubelet's labels name, if the container has them."""
    if "io.kubernetes.pod.name" not in labels:
        return None
    namespace = labels.get("io.kubernetes.pod.namespace", "default")
    return f"{namespace}/{labels['io.kubernetes.pod.name']}"
