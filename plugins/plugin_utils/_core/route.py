"""How a runtime reaches a registry, in terms that every runtime shares."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from ...module_utils._files import Json
from . import names
from .registry import Login


@dataclass(frozen=True)
class Endpoint:
    url: str  # the API root
    verify: bool = True
    then_http: bool = False  # plain HTTP is tried when HTTPS fails
    resolves: bool = True  # it is asked for tags, and not only for digests
    ca: str = ""
    client: str = field(default="", repr=False)
    login: Login | None = None
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    missing_files: tuple[str, ...] = ()

    @property
    def host(self) -> str:
        return names.host_of(self.url)

    @property
    def public_url(self) -> str:
        """Without any login or query that someone wrote into it."""
        return re.sub(r"(?<=://).*@", "", self.url, count=1).partition("?")[0]

    @property
    def is_http(self) -> bool:
        return self.url.startswith("http://")

    @property
    def is_secured(self) -> bool:
        """It has something that must not travel unprotected, or be made pointless."""
        return bool(self.ca or self.client or self.login or self.headers)

    def serves(self, name: str) -> bool:
        """True for the registry itself, false for a mirror."""
        return self.host in names.spellings(name)

    def as_http(self) -> Endpoint:
        return replace(self, url=with_scheme(self.url, "http"), then_http=False)

    @property
    def transport(self) -> str:
        if self.is_http:
            return "http"
        return "unverified or http" if self.then_http else "https" if self.verify else "unverified"

    def describe(self) -> str:
        extras = {"private CA": self.ca, "client certificate": self.client, "login": self.login}
        return ", ".join([self.transport, *(label for label, value in extras.items() if value)])

    def probe_spec(self, name: str, image: names.Image | None) -> Json:
        """What `module_utils/_probe/registry.py` takes. Equal endpoints give equal specs, which are probed once."""
        spec: Json = {"url": self.url, "headers": dict(self.headers)}
        if not self.is_http:
            spec.update(ca=self.ca.strip(), client=self.client.strip())
        if self.login:
            spec.update(username=self.login.username, password=self.login.password)
        if image:
            spec.update(repository=image.repository, reference=image.reference, platform="native")
            spec.update(namespace=None if self.serves(name) else image.registry)
        spec = {key: value for key, value in spec.items() if value}
        return spec if self.verify or self.is_http else {**spec, "verify": False}


Route = tuple[Endpoint, ...]


def own_login(route: Route, name: str) -> Login | None:
    """The login for the registry itself, as opposed to its mirrors."""
    return next((endpoint.login for endpoint in route if endpoint.serves(name)), None)


def endpoints_for(route: Route, image: names.Image | None) -> Route:
    """Those that are asked for this image by its name. An endpoint may serve digests and no tags."""
    if image is None or image.digest:
        return route
    return tuple(endpoint for endpoint in route if endpoint.resolves)


def probe_specs(route: Route, name: str, image: names.Image | None) -> list[Json]:
    """A probe for each attempt of a pull, in order."""
    specs = []
    for endpoint in route:
        specs.append(endpoint.probe_spec(name, image))
        if endpoint.then_http:
            specs.append(endpoint.as_http().probe_spec(name, image))
    return specs


def own_url(name: str, scheme: str = "https") -> str:
    return f"{scheme}://{names.api_host(name)}/v2"


def short_url(api_root: str) -> str:
    """As people write it: without the /v2 that every runtime adds to a bare host."""
    return api_root.removesuffix("/v2") if api_root.count("/") == 3 else api_root


def with_scheme(url: str, scheme: str) -> str:
    return f"{scheme}://{url.split('://', 1)[-1]}"


def describe_route(name: str, route: Route) -> str:
    steps = [
        each.describe() if each.serves(name) else f"mirror {each.public_url} ({each.describe()})"
        for each in route
    ]
    return ", then ".join(dict.fromkeys(steps)) or "https"
