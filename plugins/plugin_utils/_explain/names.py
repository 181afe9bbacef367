"""Find the image and the server that an error names. Only well-formed names come out, so they are safe in commands."""

from __future__ import annotations

import re

_HOST = r"(?:[A-Za-z0-9][A-Za-z0-9.-]{0,252}|\[[0-9A-Fa-f:]{2,45}\])(?::[0-9]{1,5})?"
_IMAGE = re.compile(
    rf"(?:{_HOST}/)?[a-z0-9][a-z0-9._/-]{{0,254}}(?::\w[\w.-]{{0,127}})?(?:@sha(?:256|512):[0-9a-f]{{32,128}})?",
    re.ASCII,
)
_IMAGE_MENTION = re.compile(
    r"""(?:(?:[Ii]mage|reference) ["']|image="|Image:"|docker://|manifest for |pull access denied for """
    r"""|to pull image (?=\S{1,300}[/:]\w))([^\s"',]{1,600})"""
)
_URL = re.compile(
    rf"\b(https?)://(?:[^\s\"/]{{1,300}}@)?({_HOST})(?=[/\"\s]|: |$)(/[^\s\"]{{0,600}})?"
)
_REGISTRY_PATH = re.compile(r"/v2/?:?$|/v1/(?:_ping|users)|/v2/(.+)/(manifests|blobs)/([^?]*[^?:])")
_DIALLED = re.compile(rf"(?:lookup|pinging (?:container|docker) registry) ({_HOST})(?=: | on )")
_DOCKER_HUB = ("registry-1.docker.io", "index.docker.io")


def image_in(text: str) -> str | None:
    for mention in _IMAGE_MENTION.finditer(text):
        name = mention[1].rstrip(":")
        if _IMAGE.fullmatch(name):
            return name
    for url in _URL.finditer(text):
        path = _REGISTRY_PATH.match(url[3] or "")
        # With "ns", the request went to a mirror, whose path is not the image's.
        if path and path[2] == "manifests" and "ns=" not in url[3]:
            name = f"{_hub(url[2])}/{path[1]}{'@' if ':' in path[3] else ':'}{path[3]}"
            if _IMAGE.fullmatch(name):
                return name
    return None


def registry_of(image: str) -> str:
    return _split(image)[0]


def canonical(image: str) -> str:
    """One spelling for an image: the kubelet says `app` where containerd says `docker.io/library/app:latest`."""
    registry, path = _split(image)
    if registry == "docker.io" and "/" not in path:
        path = f"library/{path}"
    return f"{registry}/{path}" if ":" in path else f"{registry}/{path}:latest"


def registry_asked(text: str) -> str | None:
    """The host in a registry API URL. It is a mirror's if it differs from the image's."""
    return next(
        (_hub(url[2]) for url in _URL.finditer(text) if _REGISTRY_PATH.match(url[3] or "")), None
    )


def host_dialled(text: str) -> str | None:
    dialled = _DIALLED.search(text)
    return _hub(dialled[1]) if dialled else None


def origin_in(text: str) -> str | None:
    url = _URL.search(text)
    return f"{url[1]}://{url[2]}" if url else None


def _split(image: str) -> tuple[str, str]:
    first, slash, rest = image.partition("/")
    if slash and ("." in first or ":" in first or first == "localhost"):
        return _hub(first), rest
    return "docker.io", image


def _hub(host: str) -> str:
    return "docker.io" if host.lower() in _DOCKER_HUB else host.lower()
