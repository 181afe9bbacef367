"""Logins in config.toml, where they live whichever method routes the pulls."""

from __future__ import annotations

from typing import Any

from ..._core import names
from ..._core.registry import Login
from ..shared import logins
from .config import REGISTRY, Config
from .legacy import remove_entry


class Auth:
    """Keyed by the host that is contacted: a mirror's own, or registry-1.docker.io for Docker Hub."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._binary = config.binary
        self._table: dict[str, Any] = config.get(REGISTRY) or {}

    @property
    def hosts(self) -> set[str]:
        configs = {host for host, each in self._table.get("configs", {}).items() if "auth" in each}
        return configs | set(map(names.host_of, self._table.get("auths", {})))

    def _login_tables(self, host: str) -> list[tuple[tuple[str, ...], dict[str, Any]]]:
        """Every table that holds a login for this host, the winning one first."""
        spellings, configs = (
            sorted(names.spellings(host), key=host.__ne__),
            self._table.get("configs", {}),
        )
        found = [(("auths", url), auth) for url, auth in self._table.get("auths", {}).items()]
        return [
            *((key, auth) for key, auth in found if names.host_of(key[1]) in spellings),
            *(
                (("configs", each, "auth"), configs[each]["auth"])
                for each in spellings
                if "auth" in configs.get(each, {})
            ),
        ]

    def get(self, host: str) -> Login | None:
        for key, auth in self._login_tables(host):
            if names.host_of(key[1]) == host and (key[0] == "auths" or self._binary >= (1, 3)):
                return _stored_login(auth)
        return None

    def store(self, host: str, wanted: Login) -> None:
        found = self._login_tables(host)
        login = logins.completed(
            wanted, next(filter(None, (_stored_login(auth) for _key, auth in found)), None), host
        )
        if self.get(host) is None:
            found.append(
                (
                    ("configs", host, "auth")
                    if self._binary >= (1, 3)
                    else ("auths", f"https://{host}"),
                    {},
                )
            )
        for key, auth in found:
            if _stored_login(auth) == login:
                continue
            # MicroK8s replaces ${...} anywhere in its template, but cannot in base64.
            encoded = bool(auth.get("auth")) or "${" in login.username + login.password
            new = (
                {"auth": logins.encode(login)}
                if encoded
                else {"username": login.username, "password": login.password}
            )
            for field in {"username", "password", "auth", "identitytoken"} - new.keys():
                if auth.get(field):
                    self._config.remove((*REGISTRY, *key, field))
            for field, value in new.items():
                self._config.set((*REGISTRY, *key, field), value, secret=True)

    def remove(self, host: str) -> None:
        for key, _auth in self._login_tables(host):
            remove_entry(self._config, *key)


def _stored_login(auth: dict[str, Any]) -> Login | None:
    if auth.get("username"):
        return Login(str(auth["username"]), str(auth.get("password", "")))
    return logins.decode(auth["auth"]) if auth.get("auth") else None
