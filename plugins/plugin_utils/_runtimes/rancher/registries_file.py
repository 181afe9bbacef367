"""registries.yaml, and the routes that k3s and RKE2 generate from it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

from ....module_utils._files import Json
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Login
from ..._core.route import Endpoint, Route
from ..._formats.yaml import yaml_file
from ..._planning.draft import Draft
from ..shared import logins
from ..shared.certs_directory import pem_text
from .options import Options

NO_FALLBACK = "disable-default-registry-endpoint"
_PARTS: dict[str, dict[str, type]] = {
    "mirrors": {"endpoint": list, "rewrite": dict},
    "configs": {"auth": dict, "tls": dict},
    "auths": {},
}
LOGIN_FIELDS = ("username", "password", "auth", "identity_token")
_FIELDS = {
    "auth": LOGIN_FIELDS,
    "tls": ("ca_file", "cert_file", "key_file", "insecure_skip_verify"),
}


@dataclass(frozen=True)
class RewritingEndpoint(Endpoint):
    """One that is asked for another repository than the image names."""

    rewrites: tuple[tuple[str, str], ...] = ()

    def probe_spec(self, name: str, image: names.Image | None) -> Json:
        return super().probe_spec(
            name, image and replace(image, repository=self._rewritten(image.repository))
        )

    def _rewritten(self, repository: str) -> str:
        for pattern, replacement in self.rewrites:
            try:
                rewritten = re.sub(
                    pattern, re.sub(r"\$\{?(\w+)\}?", r"\\g<\1>", replacement), repository
                )
            except (re.error, IndexError):
                continue
            if rewritten != repository:
                return rewritten
        return repository


def api_root(endpoint: str) -> str:
    scheme, separator, rest = endpoint.rpartition("://")
    host, path = names.host_of(rest), rest.partition("/")[2].rstrip("/")
    if not separator:
        scheme = (
            "http"
            if names.is_loopback(host) and names.split_port(host)[1] not in ("", "443")
            else "https"
        )
    return f"{scheme}://{names.DOCKER_HUB_API if host == names.DOCKER_HUB else host}/{path or 'v2'}"


def stored_login(auth: dict[str, Any]) -> Login | None:
    if auth.get("username"):
        return Login(str(auth["username"]), str(auth.get("password") or ""))
    return logins.decode(auth["auth"]) if auth.get("auth") else None


class RegistriesFile:
    """Each name in `mirrors` or `configs` that has any setting gets a hosts.toml, which hides "*" from it."""

    def __init__(self, files: Draft, options: Options) -> None:
        self._files = files
        self.path = options.registries_path
        self.cuts_fallback = options.is_on(NO_FALLBACK)
        self.data = files.load(self.path, yaml_file)
        self._require_shape()

    def _require_shape(self) -> None:
        for section, parts in _PARTS.items():
            self._require(self.data.get(section), dict, section)
            for name, entry in self.section(section).items():
                self._require(entry, dict, f"{section}.{name}")
                for part, expected in parts.items():
                    self._require((entry or {}).get(part), expected, f"{section}.{name}.{part}")

    def _require(self, value: Any, expected: type, place: str) -> None:
        if value is not None and not isinstance(value, expected):
            message = (
                f"{self.path}: {place} must be {'a list' if expected is list else 'a mapping'}."
            )
            raise Refusal(
                Code.BAD_FILE,
                message,
                "The file was left alone. Correct it by hand, then run again.",
            )

    def unknown_keys(self) -> list[str]:
        found = [key for key in self.data if key not in _PARTS]
        for section in ("mirrors", "configs"):
            for name in self.section(section):
                for part, value in self.entry(section, name).items():
                    if part not in _PARTS[section]:
                        found.append(f"{section}.{name}.{part}")
                    elif part in _FIELDS:
                        found += [
                            f"{section}.{name}.{part}.{key}"
                            for key in value or ()
                            if key not in _FIELDS[part]
                        ]
        return found

    def section(self, name: str) -> dict[str, Any]:
        return self.data.get(name) or {}

    def entry(self, section: str, name: str) -> dict[str, Any]:
        return self.section(section).get(name) or {}

    def endpoints(self, name: str) -> list[str]:
        return [str(each) for each in self.entry("mirrors", name).get("endpoint") or ()]

    def config_key(self, host: str) -> str:
        """Docker Hub's TLS settings may stand under either of two names."""
        is_under_short_name = names.DOCKER_HUB in self.section(
            "configs"
        ) and host not in self.section("configs")
        return names.DOCKER_HUB if host == names.DOCKER_HUB_API and is_under_short_name else host

    def tls(self, host: str) -> dict[str, Any]:
        return self.entry("configs", self.config_key(host)).get("tls") or {}

    def login(self, host: str) -> Login | None:
        """containerd looks for it under the host that it contacts, so one under docker.io is never sent."""
        return stored_login(self.entry("configs", host).get("auth") or {})

    def registries(self) -> set[str]:
        return {
            names.canonical(name)
            for section in ("mirrors", "configs")
            for name in self.section(section)
        }

    def lacks_fallback(self, name: str) -> bool:
        return (
            self.cuts_fallback
            and name in self.section("mirrors")
            and name not in self.section("configs")
        )

    def has_hosts_file(self, name: str) -> bool:
        roots = [api_root(each) for each in self.endpoints(name)]
        if name in self.section("configs"):
            own = self.entry("configs", name)
        elif name in self.section("mirrors") and not self.lacks_fallback(name):
            own = self.entry("configs", names.api_host(name))
        else:
            return bool(roots)
        has_settings = own.get("tls") is not None or own.get("auth") is not None
        return (
            has_settings
            or any(each != api_root(name) for each in roots)
            or bool(roots and self._rewrites(name))
        )

    def route(self, name: str) -> Route:
        source = name if self.has_hosts_file(name) else names.EVERY_OTHER
        listed = [api_root(each) for each in self.endpoints(source)]
        found = [
            self._endpoint(url, self.tls(names.host_of(url)), self._rewrites(source))
            for url in listed
        ]
        if name == names.EVERY_OTHER or (listed and self.lacks_fallback(source)):
            return tuple(dict.fromkeys(found))
        if source == name:
            found += (
                []
                if api_root(name) in listed
                else [self._endpoint(api_root(name), self.tls(names.api_host(name)))]
            )
        elif names.is_loopback(name):
            found.append(
                Endpoint(f"https://{name}/v2", verify=False, then_http=True, login=self.login(name))
            )
        else:
            found.append(self._endpoint(api_root(name), self.tls(names.EVERY_OTHER)))
        return tuple(dict.fromkeys(found))

    def _rewrites(self, name: str) -> tuple[tuple[str, str], ...]:
        return tuple(
            (key, str(value))
            for key, value in (self.entry("mirrors", name).get("rewrite") or {}).items()
        )

    def _endpoint(
        self, url: str, tls: dict[str, Any], rewrites: tuple[tuple[str, str], ...] = ()
    ) -> Endpoint:
        endpoint = RewritingEndpoint(url, rewrites=rewrites) if rewrites else Endpoint(url)
        endpoint = replace(endpoint, login=self.login(endpoint.host))
        if endpoint.is_http:
            return endpoint
        ca, client = paths_in(tls, "ca_file"), paths_in(tls, "cert_file", "key_file")
        return replace(
            endpoint,
            verify=tls.get("insecure_skip_verify") is not True,
            ca=pem_text(self._files, ca),
            client=pem_text(self._files, client),
            missing_files=tuple(path for path in ca + client if self._files.content(path) is None),
        )


def paths_in(tls: dict[str, Any], *keys: str) -> list[str]:
    return [str(tls[key]) for key in keys if str(tls.get(key)).startswith("/")]
