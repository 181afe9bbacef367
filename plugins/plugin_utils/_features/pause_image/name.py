"""A pause image's name as an operator gives it. What is left out stays as the node has it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import BadInput, Refusal

_ONLY_A_TAG = re.compile(r"v?\d+(\.\d+){0,2}")
_SCHEME = re.compile(r"^https?://", re.IGNORECASE)
_ONLY_A_REGISTRY = re.compile(r"localhost|[^/:]*\.[^/:]*|[^/]+:\d+|\[[^/]*\]")
_DOMAIN_WITHOUT_PATH = re.compile(r"[^/:@]*\.[^/]*")


@dataclass(frozen=True)
class PauseName:
    registry: str
    path: str = ""  # a repository, or a project if it ends with a slash
    tag: str | None = None
    digest: str | None = None
    # False if Docker Hub is merely implied.
    names_registry: bool = field(default=True, compare=False)

    @classmethod
    def parse(cls, text: str) -> PauseName:
        if _ONLY_A_TAG.fullmatch(text):
            fix = f"Name the image too, such as registry.k8s.io/pause:{text}."
            raise BadInput(f"The pause image {text} is only a tag.", fix)

        text = _SCHEME.sub("", text)
        trimmed = text.rstrip("/")
        if "@" not in text and _ONLY_A_REGISTRY.fullmatch(trimmed):
            return cls(names.registry_name(text))
        if _DOMAIN_WITHOUT_PATH.fullmatch(trimmed):
            # Runtimes would ask Docker Hub for it, with our login.
            message = "The pause image has a registry and a tag or digest, but no repository."
            fix = "Give the whole name, such as harbor.test/k8s/pause:3.10, or the registry alone."
            raise BadInput(message, fix)

        image = names.image(trimmed)
        path = image.repository
        if text.endswith("/") and not image.tag and not image.digest:
            path += "/"
        return cls(image.registry, path, image.tag, image.digest, names.has_registry(text))

    @property
    def whole(self) -> names.Image | None:
        """Return the image, if nothing is left out."""
        if not self.tag and not self.digest:
            return None
        return names.Image(self.registry, self.path, self.tag, self.digest)

    def completed(self, current_name: str | None) -> names.Image:
        """Return the image, with what is left out taken from the one that the node uses now."""
        if self.whole:
            return self.whole
        current = names.valid_image(current_name)
        if current is None:
            message = (
                "The pause image has no tag, "
                "and the one that this node uses now could not be found."
            )
            fix = "Give the whole name, such as registry.test/k8s/pause:3.10."
            raise Refusal(Code.PAUSE_IMAGE, message, fix)

        image = replace(current, registry=self.registry, repository=self._repository(current))
        if image != current and current.tag:
            # A copy in another place need not have the same digest.
            return replace(image, digest=None)
        return image

    def _repository(self, current: names.Image) -> str:
        if not self.path:
            return current.repository
        if self.path.endswith("/"):
            last_part = current.repository.rpartition("/")[2]
            return self.path + last_part
        return self.path

    def __str__(self) -> str:
        if self.whole:
            return str(self.whole)
        return f"{self.registry}/{self.path}"
