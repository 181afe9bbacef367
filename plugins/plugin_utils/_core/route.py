"""How a runtime reaches a registry, in terms that every runtime shares."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...module_utils._protocol.daemons import KubeletLogins
from ...module_utils._protocol.probes import ProbeSpec, TlsSettings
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
    more_logins: KubeletLogins | None = field(default=None, repr=False, compare=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    missing_files: tuple[str, ...] = ()  # or useless ones. Each fails every pull.
    or_https: Endpoint | None = None  # how an HTTP endpoint is used if its port speaks HTTPS

    @property
    def host(self) -> str:
        return names.host_of(self.url)

    @property
    def public_url(self) -> str:
        """Return the URL without any login or query that someone wrote into it."""
        scheme, separator, address = self.url.partition("://")
        without_login = scheme + separator + address.rpartition("@")[2]
        return without_login.partition("?")[0]

    @property
    def is_http(self) -> bool:
        return self.url.startswith("http://")

    @property
    def may_use_http(self) -> bool:
        return self.is_http or self.then_http

    @property
    def is_secured(self) -> bool:
        """Tell whether it has something that must not travel unprotected, or be made pointless."""
        return bool(self.ca or self.client or self.login or self.headers)

    @property
    def beyond_an_entry(self) -> list[str]:
        """Return, in words, its settings that an entry of `registries` has no field for."""
        has = {
            "HTTP headers": self.headers,
            "a login or a query in its URL": self.url != self.public_url,
            "a limit to digests": not self.resolves,
        }
        return [words for words, is_there in has.items() if is_there]

    def serves(self, name: str) -> bool:
        """Tell whether this is the registry itself, and not a mirror."""
        return self.host in names.spellings(name)

    def as_http(self) -> Endpoint:
        return replace(self, url=with_scheme(self.url, "http"), then_http=False)

    @property
    def transport(self) -> str:
        if self.is_http:
            return "http"
        if self.then_http:
            return "unverified or http"
        if self.verify:
            return "https"
        return "unverified"

    def describe(self) -> str:
        parts = [self.transport]
        if self.ca:
            parts.append("private CA")
        if self.client:
            parts.append("client certificate")
        if self.login:
            parts.append("login")
        return ", ".join(parts)

    def _tls_settings(self) -> TlsSettings:
        settings: TlsSettings = {}
        if self.ca.strip():
            settings["ca"] = self.ca.strip()
        if self.client.strip():
            settings["client"] = self.client.strip()
        if not self.verify:
            settings["verify"] = False
        return settings

    def probe_spec(self, name: str, image: names.Image | None) -> ProbeSpec:
        """Return the probe that asks this endpoint for the image, or else for its API root."""
        # Nothing empty or unused goes in, so that equal probes have equal specs and run only once.
        spec: ProbeSpec = {"url": self.url}
        if self.headers:
            spec["headers"] = dict(self.headers)
        if not self.is_http:
            spec = {**spec, **self._tls_settings()}
        elif self.or_https:
            spec["or_https"] = self.or_https._tls_settings()
        if self.login:
            if self.login.username:
                spec["username"] = self.login.username
            if self.login.password:
                spec["password"] = self.login.password
        if self.more_logins:
            spec["more_logins"] = self.more_logins
        if image:
            spec["repository"] = image.repository
            spec["reference"] = image.reference
            spec["platform"] = "native"
            if not self.serves(name):
                spec["namespace"] = image.registry
        return spec


Route = tuple[Endpoint, ...]


def own_login(route: Route, name: str) -> Login | None:
    """Return the login for the registry itself, as opposed to its mirrors."""
    for endpoint in route:
        if endpoint.serves(name):
            return endpoint.login
    return None


def endpoints_for(route: Route, image: names.Image | None) -> Route:
    """Return the endpoints that are asked for this image. Some serve digests and no tags."""
    if image is None or image.digest:
        return route
    return tuple(endpoint for endpoint in route if endpoint.resolves)


def probe_specs(route: Route, name: str, image: names.Image | None) -> list[ProbeSpec]:
    """Return a probe for each attempt of a pull, in order."""
    specs = []
    for endpoint in route:
        specs.append(endpoint.probe_spec(name, image))
        if endpoint.then_http:
            specs.append(endpoint.as_http().probe_spec(name, image))
    return specs


def own_url(name: str, scheme: str = "https") -> str:
    return f"{scheme}://{names.api_host(name)}/v2"


def short_url(api_root: str) -> str:
    """Return the URL as people write it: without the /v2 that runtimes add to a bare host."""
    if api_root.count("/") == 3:
        return api_root.removesuffix("/v2")
    return api_root


def with_scheme(url: str, scheme: str) -> str:
    return f"{scheme}://{url.split('://', 1)[-1]}"


def without_path(url: str) -> str:
    scheme, separator, address = url.rpartition("://")
    return scheme + separator + address.partition("/")[0]


def describe_route(name: str, route: Route) -> str:
    steps = []
    for endpoint in route:
        step = endpoint.describe()
        if not endpoint.serves(name):
            step = f"mirror {endpoint.public_url} ({step})"
        steps.append(step)
    return ", then ".join(dict.fromkeys(steps)) or "https"
