"""The images in use: those of running containers, and of pods that are between restarts."""

import re
from typing import TYPE_CHECKING, Dict, List, Optional

from ._clients.errors import ClientError
from ._discovery import live

if TYPE_CHECKING:
    from ._protocol.daemons import RuntimeAddress
    from ._protocol.questions import ImageUsers

_IMAGE_ID = re.compile(r"(sha256:)?[0-9a-f]{12,64}")


def running_images(runtime: "RuntimeAddress", since: float) -> Optional["ImageUsers"]:
    """Return the users of each image among containers made `since`, if the runtime tells."""
    try:
        return _image_users(live.client(runtime), since)
    except ClientError:
        return None


def _image_users(client: live.Client, since: float) -> "ImageUsers":
    names_by_id: Dict[str, List[str]] = {}
    users: "ImageUsers" = {}
    running = client.containers(running_only=True, since=since)
    for container in dict.fromkeys(running + client.containers_of_live_pods(since)):
        if container.image_name and not _IMAGE_ID.fullmatch(container.image_name):
            names = [container.image_name]
        else:
            # The kubelet names an image by its id, so any of its names may be the one in the pod.
            if container.image not in names_by_id:
                names_by_id[container.image] = _stored_names(client, container.image)
            names = names_by_id[container.image]
        doubt = " (perhaps under another name)" if len(names) > 1 else ""
        for name in names:
            users.setdefault(name, []).append(container.owner + doubt)
    return users


def _stored_names(client: live.Client, image_id: str) -> List[str]:
    image = client.image(image_id)
    if image is None:
        return []
    return image["tags"] or image["digests"]
