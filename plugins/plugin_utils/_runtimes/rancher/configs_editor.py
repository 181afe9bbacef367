"""Editing `configs` in registries.yaml: each host's TLS settings and login."""

from __future__ import annotations

from collections.abc import Iterable

from ....module_utils._files import Json
from ..._core import names, tables
from ..._core.registry import Access, Login
from ..interface.runtime import Runtime
from ..shared import logins
from ..shared.certs_directory import pem_text
from .options import Options
from .registries_file import RegistriesFile, paths_in, stored_login
from .schema import LOGIN_FIELDS

# The name of our own file for each TLS setting that takes a path.
_FILE_NAMES = {"ca_file": "ca.crt", "cert_file": "client.cert", "key_file": "client.key"}


class ConfigsEditor:
    def __init__(self, runtime: Runtime, options: Options, file: RegistriesFile) -> None:
        self._runtime = runtime
        self._files = runtime.plan.files
        self._options = options
        self._file = file
        self.has_written_login = False
        self._dropped: dict[str, list[str]] = {}  # by host, the settings that no longer name a file

    def set_access(self, host: str, access: Access) -> None:
        self._set_tls(host, access)
        if access.login:
            self._set_login(host, access.login)
        elif "login" in access.remove:
            for key in self._auth_tables(host):
                self._file.discard(key)

    def drop_certificates(self, host: str) -> None:
        self._dropped.setdefault(host, []).extend(_FILE_NAMES)

    # TLS

    def _set_tls(self, host: str, access: Access) -> None:
        file = self._file
        tls_key = ("configs", file.config_key(host), "tls")
        tls = file.tls(host)

        if access.transport == "unverified":
            file.put((*tls_key, "insecure_skip_verify"), True)
        elif access.transport == "https" and tls.get("insecure_skip_verify"):
            file.discard((*tls_key, "insecure_skip_verify"))

        if access.ca and access.ca not in self._pem_in(tls, "ca_file"):
            self._store_pem(host, tls_key, "ca_file", access.ca)
        if access.client and not access.client.is_in(self._pem_in(tls, "cert_file", "key_file")):
            self._store_pem(host, tls_key, "cert_file", access.client.certificate)
            self._store_pem(host, tls_key, "key_file", access.client.key)

        if "ca" in access.remove:
            self._remove_pem(host, tls_key, "ca_file")
        if "client_cert" in access.remove:
            self._remove_pem(host, tls_key, "cert_file", "key_file")

    def _pem_in(self, tls: Json, *settings: str) -> str:
        return pem_text(self._files, paths_in(tls, *settings))

    def _tls_directory(self, host: str) -> str:
        # It cannot be in certs.d, whose directories each start deletes.
        return f"{self._options.home}/registry-tls/{host}"

    def _store_pem(self, host: str, tls_key: tables.Key, setting: str, pem: str) -> None:
        """Write a file of our own, and point the setting at it."""
        path = f"{self._tls_directory(host)}/{_FILE_NAMES[setting]}"
        self._files.write(path, pem, secret=setting == "key_file")
        self._file.put((*tls_key, setting), path)

    def _remove_pem(self, host: str, tls_key: tables.Key, *settings: str) -> None:
        for setting in settings:
            self._file.discard((*tls_key, setting))
        self._dropped.setdefault(host, []).extend(settings)

    def delete_unused_files(self) -> None:
        """Delete our own files for dropped settings, unless another entry has come to name them."""
        paths_in_use = set()
        for name in self._file.section("configs"):
            tls = self._file.entry("configs", name).get("tls") or {}
            paths_in_use.update(paths_in(tls, *_FILE_NAMES))

        for host, settings in self._dropped.items():
            directory = self._tls_directory(host)
            for setting in settings:
                path = f"{directory}/{_FILE_NAMES[setting]}"
                if path not in paths_in_use:
                    self._files.delete(path)
            if not self._files.names(directory):
                self._files.delete_directory(directory)

    # Logins

    def _auth_tables(self, host: str) -> dict[tables.Key, Json]:
        """Return each table that has a login for the host, under any spelling of its name."""
        other_spellings = [spelling for spelling in names.spellings(host) if spelling != host]
        spellings = [host, *other_spellings]
        keys: list[tables.Key] = [("configs", spelling, "auth") for spelling in spellings]
        keys += [("auths", spelling) for spelling in spellings]

        auth_tables = {}
        for key in keys:
            auth = tables.get(self._file.data, key)
            if auth:
                auth_tables[key] = auth
        return auth_tables

    def _set_login(self, host: str, wanted: Login) -> None:
        """Write the login where it is read, and over every other copy that the file has."""
        auth_tables = self._auth_tables(host)
        login_of_kubelet = self._login_of_kubelet(host)
        current = _first_login(auth_tables.values()) or login_of_kubelet
        login = logins.completed(wanted, current, host)

        tables_to_set: dict[tables.Key, Json] = {("configs", host, "auth"): {}, **auth_tables}
        for key, auth in tables_to_set.items():
            if stored_login(auth) != login:
                self._file.put(key, _with_login(auth, login))
                self.has_written_login = True

    def _login_of_kubelet(self, host: str) -> Login | None:
        login_files = self._runtime.kubelet_logins
        if login_files is None:
            return None
        return login_files.get(self._files, names.canonical(host))


def _first_login(auth_tables: Iterable[Json]) -> Login | None:
    for auth in auth_tables:
        login = stored_login(auth)
        if login:
            return login
    return None


def _with_login(auth: Json, login: Login) -> Json:
    """Return the table with this login in place of its own, and in the same form."""
    if auth.get("auth") and not auth.get("username"):
        login_fields = {"auth": logins.encode(login)}
    else:
        login_fields = {"username": login.username, "password": login.password}

    edited = {**auth, **login_fields}
    for field in LOGIN_FIELDS:
        if field not in login_fields:
            edited.pop(field, None)
    return edited
