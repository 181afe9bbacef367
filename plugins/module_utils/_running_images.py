"""The images that a runtime's containers are running."""

import re
from typing import Dict, List, Optional

from ._clients.errors import ClientError
from ._discovery import live

_IMAGE_ID = re.compile(r"(sha256:)?[0-9a-f]{12,64}")


def running_images(api: str, socket_path: str, since: float) -> Optional[Dict[str, List[str]]]:
    """By image name, the pods or containers made `since` that run it. None if the runtime does not tell."""
    client = live.client(api, socket_path)
    stored_names: Dict[str, List[str]] = {}
    users: Dict[str, List[str]] = {}
    try:
        for container in client.containers(running_only=True, since=since):
            names = [container["image_name"]]
            if not names[0] or _IMAGE_ID.fullmatch(names[0]):
                # The kubelet names an image by its id, so any of its names may be the one in the pod.
                if container["image"] not in stored_names:
                    image = client.image(container["image"])
                    stored_names[container["image"]] = (image["tags"] or image["digests"]) if image else []
                names = stored_names[container["image"]]
            for name in names:
                users.setdefault(name, []).append(container["owner"])
    except ClientError:
        return None
    return users
