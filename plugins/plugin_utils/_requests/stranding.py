"""Warnings for changes that are about something else, and may leave a node without its pause image."""

from __future__ import annotations

import contextlib

from .. import _names as names
from .._findings import Refusal
from .._runtimes.base import Runtime

NAME_A_COPY = "Run playbooks/fix_pause_image.yml with nodemend_pause_image set to a copy that the node can reach."


def warn_if_pause_registry_goes(runtime: Runtime, name: str) -> None:
    """For a registry whose settings are being taken away."""
    plan = runtime.plan
    with contextlib.suppress(Refusal):
        image = runtime.kubelet and runtime.sandbox_image(plan.files)
        serves_it = image and names.image(image).registry == name
        if serves_it and runtime.sandbox_route(plan.before, name) != runtime.sandbox_route(plan.files, name):
            message = f"The pause image {image} comes from {name}. If the node cannot pull it again, no pod will start."
            plan.warn("pause-image", message, NAME_A_COPY)


def warn_if_old_pause_image_is_gone(runtime: Runtime) -> None:
    """For a rollback."""
    plan = runtime.plan
    with contextlib.suppress(Refusal):
        image = runtime.daemon.is_ready and runtime.sandbox_image(plan.files)
        is_brought_back = image and image != runtime.sandbox_image(plan.before)
        if is_brought_back and not plan.snapshot.ask({"type": "image", "image": image}).get(runtime.daemon.id):
            message = f"The pause image is {image} again, which the node lacks. No pod starts unless it can be pulled."
            plan.warn("pause-image", message, NAME_A_COPY)
