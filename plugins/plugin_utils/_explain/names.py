"""Find the image and the server that an error names.

Only well-formed names come out, so they are safe in commands.
"""

from __future__ import annotations

import re

from .._core.names import canonical, has_registry

_HOST = r"(?:[A-Za-z0-9][A-Za-z0-9.-]{0,252}|\[[0-9A-Fa-f:]{2,45}\])(?::[0-9]{1,5})?"
_IMAGE = re.compile(
    rf"(?:{_HOST}/)?[a-z0-9][a-z0-9._/-]{{0,254}}"
    r"(?::\w[\w.-]{0,127})?(?:@sha(?:256|512):[0-9a-f]{32,128})?",
    re.ASCII,
)
_IMAGE_MENTION = re.compile(
    r"""(?:(?:[Ii]mage|reference) ["']|image="|Image:"|docker://"""
    r"""|manifest for |pull access denied for """
    r"""|to pull image (?=\S{1,300}[/:]\w))([^\s"',]{1,600})"""
)
# What must follow a name, by what stands before it.
_CLOSERS = {
    '"': re.compile(r':?"'),
    "'": re.compile(r":?'"),
    "denied for ": re.compile(r",|$"),
    "manifest for ": re.compile(r" not found|$"),
    "docker://": re.compile(r': \D|"|$'),
}
# With no word to announce it, a name needs a registry, and a port, tag or digest.
_BARE_NAME = re.compile(r"(?<![\w./:@-])[\w\[][\w.:\[\]-]{1,260}/[\w./:@-]{1,400}", re.ASCII)
_SOURCE_LINE = re.compile(r"\.(?:go|py|java|js|rs):\d+$")
_URL = re.compile(
    rf"\b(?P<scheme>https?)://(?:[^\s\"/]{{1,300}}@)?(?P<host>{_HOST})(?=[/\"\s]|: |$)"
    r"(?P<path>/[^\s\"]{0,600})?"
)
_REGISTRY_PATH = re.compile(
    r"/v2/?:?$|/v1/(?:_ping|users)"
    r"|/v2/(?P<repository>.+)/(?P<kind>manifests|blobs)/(?P<reference>[^?]*[^?:])"
)
_DIALLED = re.compile(rf"(?:lookup|pinging (?:container|docker) registry) ({_HOST})(?=: | on )")


def image_in(text: str) -> str | None:
    """Return the first image that the text mentions, that a URL asks for, or that stands alone."""
    mentions = list(_IMAGE_MENTION.finditer(text))
    for mention in mentions:
        image = mention[1].rstrip(":")
        if _IMAGE.fullmatch(image) and not _is_cut(mention):
            return image
    for url in _URL.finditer(text):
        requested_image = _image_of_url(url["host"], url["path"] or "")
        if requested_image and _IMAGE.fullmatch(requested_image) and not _is_cut(url):
            return requested_image
    if mentions or _URL.search(text):
        return None
    return _bare_image(text)


def cut_names(text: str) -> int:
    """Count the images and URLs that a space or the text's end has cut in two."""
    matches = [*_IMAGE_MENTION.finditer(text), *_URL.finditer(text)]
    return sum(_is_cut(match) for match in matches)


def _is_cut(match: re.Match[str]) -> bool:
    text = match.string
    end = match.start() + len(match[0].rstrip(":"))
    for opener, closer in _CLOSERS.items():
        if text.endswith(opener, 0, match.start(1)):
            return closer.match(text, end) is None
    return False


def _bare_image(text: str) -> str | None:
    for match in _BARE_NAME.finditer(text):
        name = match[0].rstrip(".:")
        is_image = ":" in name and has_registry(name) and _IMAGE.fullmatch(name)
        if is_image and not _SOURCE_LINE.search(name):
            return name
    return None


def registry_asked(text: str) -> str | None:
    """Return the host in a registry API URL. It is a mirror's if it differs from the image's."""
    for url in _URL.finditer(text):
        if _REGISTRY_PATH.match(url["path"] or ""):
            return canonical(url["host"].lower())
    return None


def host_dialled(text: str) -> str | None:
    dialled = _DIALLED.search(text)
    if dialled is None:
        return None
    return canonical(dialled[1].lower())


def origin_in(text: str) -> str | None:
    url = _URL.search(text)
    if url is None:
        return None
    return f"{url['scheme']}://{url['host']}"


def _image_of_url(host: str, path: str) -> str | None:
    request = _REGISTRY_PATH.match(path)
    if request is None or request["kind"] != "manifests":
        return None
    # With "ns", the request went to a mirror, whose path is not the image's.
    if "ns=" in path:
        return None

    name = f"{canonical(host.lower())}/{request['repository']}"
    reference = request["reference"]
    if ":" in reference:
        return f"{name}@{reference}"
    return f"{name}:{reference}"
