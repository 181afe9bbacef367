"""A pause image's name as an operator gives it. What is left out stays as the node has it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import BadInput, Refusal
from ..._core.names import valid_image

_ONLY_A_REGISTRY = re.compile(r"localhost|[^/:]*\.[^/:]*|[^/]+:\d+|\[[^/]*\]")


@dataclass(frozen=True)
class PauseName:
    registry: str
    path: str = ""  # a repository, or a project if it ends with a slash
    tag: str | None = None
    digest: str | None = None
    names_registry: bool = field(
        default=True, compare=False
    )  # and does not merely imply Docker Hub

    @classmethod
    def parse(cls, text: str) -> PauseName:
        if re.fullmatch(r"v?\d+(\.\d+){0,2}", text):
            fix = f"Name the image too, such as registry.k8s.io/pause:{text}."
            raise BadInput(f"The pause image {text} is only a tag.", fix)
        bare = re.sub(r"(?i)^https?://", "", text)
        if "@" not in bare and _ONLY_A_REGISTRY.fullmatch(bare.rstrip("/")):
            return cls(names.registry_name(bare))
        if re.match(
            r"[^/:@]*\.[^/]*$", bare.rstrip("/")
        ):  # runtimes would ask Docker Hub for it, with our login
            fix = "Give the whole name, such as harbor.test/k8s/pause:3.10, or the registry alone."
            raise BadInput(
                "The pause image has a registry and a tag or digest, but no repository.", fix
            )
        image = names.image(bare.rstrip("/"))
        is_project = bare.endswith("/") and not (image.tag or image.digest)
        path = image.repository + "/" * is_project
        return cls(image.registry, path, image.tag, image.digest, names.has_registry(bare))

    @property
    def whole(self) -> names.Image | None:
        """The image, if nothing is left out."""
        return (
            names.Image(self.registry, self.path, self.tag, self.digest)
            if self.tag or self.digest
            else None
        )

    def completed(self, current: str | None) -> names.Image:
        if self.whole:
            return self.whole
        now = valid_image(current)
        if now is None:
            message = "The pause image has no tag, and the one that this node uses now could not be found."
            raise Refusal(
                Code.PAUSE_IMAGE,
                message,
                "Give the whole name, such as registry.test/k8s/pause:3.10.",
            )
        repository = (
            self.path + now.repository.rpartition("/")[2] if self.path.endswith("/") else self.path
        )
        image = replace(now, registry=self.registry, repository=repository or now.repository)
        # A copy in another registry need not have the same digest.
        return image if image == now or not now.tag else replace(image, digest=None)

    def __str__(self) -> str:
        return str(self.whole or f"{self.registry}/{self.path}")
