"""Registry names, mirror URLs and image references. Whatever passes here is safe in a path, a key or a command."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass

from .findings import BadInput

DOCKER_HUB = "docker.io"
DOCKER_HUB_API = "registry-1.docker.io"
DOCKER_HUB_ALIASES = (DOCKER_HUB, DOCKER_HUB_API, "index.docker.io", "registry.hub.docker.com")
EVERY_OTHER = "*"

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_HOST = re.compile(rf"(?P<host>{_LABEL}(?:\.{_LABEL})*|\[[0-9a-f:.]+\])(?::(?P<port>[^:]*))?")
# No official image has a dot in its name.
_ONLY_A_HOST = re.compile(
    r"(?:localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)+|\[[0-9a-f:.]+\])(?::[\w.-]*)?", re.ASCII
)
_SCHEME = re.compile(r"(https?)://", re.IGNORECASE)
_URL_PATH = re.compile(r"(?:/[\w~-][\w.~-]*)*", re.ASCII)
_COMPONENT = re.compile(r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_MAX_NAME = 250
_HOST_FORM = "Write host or host:port, such as registry.test:5000 or [fd00::1]:5000."
_IMAGE_FORM = "Write registry/repository:tag, such as registry.test:5000/team/app:1."


@dataclass(frozen=True)
class Image:
    registry: str
    repository: str
    tag: str | None = None
    digest: str | None = None

    @property
    def reference(self) -> str:
        return self.digest or self.tag or "latest"

    def __str__(self) -> str:
        tag = f":{self.tag or 'latest'}" if self.tag or not self.digest else ""
        return f"{self.registry}/{self.repository}{tag}" + (
            f"@{self.digest}" if self.digest else ""
        )


def registry_name(text: str) -> str:
    """The name as image references spell it. Case, a scheme and a trailing slash are forgiven."""
    if text.strip() == EVERY_OTHER:
        return EVERY_OTHER
    _scheme, rest = _split_scheme(text)
    if rest.rstrip("/") == "index.docker.io/v1":
        return DOCKER_HUB
    authority, _slash, path = rest.partition("/")
    if path.strip("/"):
        fix = "Give only host:port here; an image goes in `image` (nodemend_image)."
        raise BadInput(f"The registry name {_shown(text)} has a path in it.", fix)
    name = _host(authority, text)
    if not _looks_like_a_registry(name):
        message = f"Runtimes take {name}/... for a Docker Hub account, since the name has neither a dot nor a port."
        raise BadInput(message, f"Add its domain or port, such as {name}:5000.")
    return canonical(name)


def mirror_url(text: str) -> str:
    """The API root, with a scheme and no trailing slash. A URL with no path has its root at /v2."""
    scheme, rest = _split_scheme(text)
    authority, slash, path = rest.partition("/")
    host = _host(authority, text)
    path = (slash + path).rstrip("/")
    if not _URL_PATH.fullmatch(path):
        fix = "Give the API root, such as https://mirror.test or https://harbor.test/v2/hub."
        raise BadInput(
            f"The mirror URL {_shown(text.partition('?')[0])} has a path that we cannot use.", fix
        )
    return f"{scheme or 'https'}://{host}{path or '/v2'}"


def has_registry(image: str) -> bool:
    """If it has none, runtimes take the image from Docker Hub."""
    first, slash, _path = _split_scheme(image)[1].partition("/")
    return bool(slash) and _looks_like_a_registry(first.lower())


def image(text: str) -> Image:
    scheme, rest = _split_scheme(text)
    name, at, digest = rest.partition("@")
    first, _slash, path = name.partition("/")
    if (
        not path
        and (scheme or _ONLY_A_HOST.fullmatch(first.lower()))
        and (not at or _DIGEST.fullmatch(digest))
    ):
        fix = "Give it as the registry (nodemend_registry), or add a repository, as in registry.test:5000/team/app:1."
        raise BadInput(f"{_shown(text)} is a registry, not an image.", fix)
    if has_registry(name):
        registry = canonical(_host(first, text))
    else:
        registry, path = DOCKER_HUB, name
    repository, colon, tag = path.partition(":")
    if len(repository) > _MAX_NAME or not all(map(_COMPONENT.fullmatch, repository.split("/"))):
        problem = "its repository may hold only lower-case letters, digits and single separators"
    elif colon and not _TAG.fullmatch(tag):
        problem = "its tag may hold only letters, digits, '_', '.' and '-'"
    elif at and not _DIGEST.fullmatch(digest):
        problem = "its digest is not sha256: and 64 hexadecimal digits"
    else:
        official = registry == DOCKER_HUB and "/" not in repository
        return Image(
            registry,
            f"library/{repository}" if official else repository,
            tag or None,
            digest or None,
        )
    raise BadInput(f"{_shown(text)} is not an image reference: {problem}.", _IMAGE_FORM)


def canonical(name: str) -> str:
    return DOCKER_HUB if name in DOCKER_HUB_ALIASES else name


def api_host(name: str) -> str:
    """The host that is really contacted for a registry."""
    return DOCKER_HUB_API if name in DOCKER_HUB_ALIASES else name


def spellings(name: str) -> tuple[str, ...]:
    return DOCKER_HUB_ALIASES if name in DOCKER_HUB_ALIASES else (name,)


def host_of(url: str) -> str:
    """The host and port of a URL found on a node, which need not have a scheme or be valid."""
    # The login goes first, as a password may have a slash in it.
    return url.split("://", 1)[-1].partition("@sha256:")[0].rpartition("@")[2].partition("/")[0]


def split_port(host: str) -> tuple[str, str]:
    name, colon, port = host.rpartition(":")
    return (name, port) if colon and port.isdigit() else (host, "")


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(split_port(host)[0].strip("[]"))
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address.is_loopback if address else split_port(host)[0] == "localhost"


def _looks_like_a_registry(name: str) -> bool:
    return "." in name or ":" in name or name == "localhost"


def _split_scheme(text: str) -> tuple[str | None, str]:
    scheme = _SCHEME.match(text := text.strip())
    return (scheme.group(1).lower(), text[scheme.end() :]) if scheme else (None, text)


def _host(authority: str, source: str) -> str:
    if "@" in authority:
        raise BadInput(
            "A registry name or URL has a login in it.", "Give that as `username` and `password`."
        )
    match = (
        _HOST.fullmatch(authority.lower())
        if len(authority) <= _MAX_NAME and authority.isascii()
        else None
    )
    if not match or (re.fullmatch(r"\[.*|[\d.]+", match["host"]) and not address_of(match["host"])):
        raise BadInput(f"{_shown(source)} does not have a valid host name or address.", _HOST_FORM)
    port = match["port"]
    if port is not None and not (re.fullmatch(r"[1-9]\d{0,4}", port) and int(port) <= 65535):
        raise BadInput(f"{_shown(source)} does not have a port from 1 to 65535.", _HOST_FORM)
    return match.group()


def _shown(text: str) -> str:
    """Quoted, short, and without what may be a login."""
    text = text.strip()
    if "@" in text and "@sha" not in text:
        text = "...@" + text.rpartition("@")[2]
    return repr(text if len(text) <= 80 else text[:77] + "...")


def valid_image(text: str | None) -> Image | None:
    """Return the image that a name from a node or a paste stands for, if it is well formed."""
    if not text:
        return None
    try:
        return image(text)
    except BadInput:
        return None


def valid_registry(text: str) -> str | None:
    """Return the registry that a name from a node or a paste stands for, if it is well formed."""
    try:
        name = registry_name(text)
    except BadInput:
        return None
    if name == EVERY_OTHER:
        return None
    return name


def is_same_image(one: str | None, other: str | None) -> bool:
    return str(valid_image(one) or one) == str(valid_image(other) or other)
