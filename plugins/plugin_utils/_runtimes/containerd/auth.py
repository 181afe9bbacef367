"""Logins in config.toml, where they live whichever method routes the pulls."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._files import Json
from ..._core import names
from ..._core.registry import Login
from ..._core.tables import Key
from ..shared import logins
from .config import Config
from .schema import REGISTRY

LOGIN_FIELDS = ("username", "password", "auth", "identitytoken")
_FIRST_WITH_CONFIGS = (1, 3)


class _LoginTable(NamedTuple):
    key: Key  # ("auths", URL) or ("configs", HOST, "auth")
    fields: Json

    @property
    def host(self) -> str:
        return names.host_of(self.key[1])

    @property
    def login(self) -> Login | None:
        if self.fields.get("username"):
            return Login(str(self.fields["username"]), str(self.fields.get("password", "")))
        if self.fields.get("auth"):
            return logins.decode(self.fields["auth"])
        return None


class Auth:
    """Logins go by the host that is contacted: a mirror's own, or registry-1.docker.io."""

    def __init__(self, config: Config) -> None:
        self._config = config
        table = config.get(REGISTRY) or {}
        self._auths: dict[str, Json] = table.get("auths", {})
        self._configs: dict[str, Json] = table.get("configs", {})
        self._urls_by_registry: dict[str, list[str]] = {}
        for url in self._auths:
            self._urls_by_registry.setdefault(names.canonical(names.host_of(url)), []).append(url)

    @property
    def hosts(self) -> set[str]:
        in_configs = {host for host, settings in self._configs.items() if "auth" in settings}
        return in_configs | {names.host_of(url) for url in self._auths}

    def get(self, host: str) -> Login | None:
        """Return the login that containerd sends to a host."""
        for table in self._tables_for(host):
            is_read = table.key[0] == "auths" or self._config.binary >= _FIRST_WITH_CONFIGS
            if table.host == host and is_read:
                return table.login
        return None

    def has_token(self, host: str) -> bool:
        return any(table.fields.get("identitytoken") for table in self._tables_for(host))

    def store(self, host: str, wanted: Login) -> None:
        """Put a login in each table that the host has, and in a new one if none is read."""
        tables = self._tables_for(host)
        stored = [table.login for table in tables if table.login]
        login = logins.completed(wanted, stored[0] if stored else None, host)
        if self.get(host) is None:
            tables.append(self._new_table(host))
        for table in tables:
            if table.login != login:
                self._write(table, login)

    def remove(self, host: str) -> None:
        for table in self._tables_for(host):
            self._config.remove_registry_entry(*table.key)

    def _tables_for(self, host: str) -> list[_LoginTable]:
        """Return the login tables for any spelling of a host, the winning one first."""
        aliases = [spelling for spelling in names.spellings(host) if spelling != host]
        spellings = [host, *aliases]
        urls = self._urls_by_registry.get(names.canonical(host), ())
        tables = [_LoginTable(("auths", url), self._auths[url]) for url in urls]
        for spelling in spellings:
            settings = self._configs.get(spelling, {})
            if "auth" in settings:
                tables.append(_LoginTable(("configs", spelling, "auth"), settings["auth"]))
        return tables

    def _new_table(self, host: str) -> _LoginTable:
        if self._config.binary >= _FIRST_WITH_CONFIGS:
            return _LoginTable(("configs", host, "auth"), {})
        return _LoginTable(("auths", f"https://{host}"), {})

    def _write(self, table: _LoginTable, login: Login) -> None:
        # MicroK8s replaces ${...} anywhere in its template, but cannot in base64.
        if table.fields.get("auth") or "${" in login.username + login.password:
            new_fields = {"auth": logins.encode(login)}
        else:
            new_fields = {"username": login.username, "password": login.password}
        for field in LOGIN_FIELDS:
            if field not in new_fields and table.fields.get(field):
                self._config.remove((*REGISTRY, *table.key, field))
        for field, value in new_fields.items():
            self._config.set((*REGISTRY, *table.key, field), value, secret=True)
