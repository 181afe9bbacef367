"""Docker-style credential files, as the kubelet, cri-dockerd and CRI-O read them."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence

from ....module_utils._files import Json
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import OverLimit, Refusal
from ..._core.registry import Login
from ..._core.route import Endpoint
from ..._formats import json_file
from ..._planning.draft import Draft

_DOCKER_HUB_KEY = "https://index.docker.io/v1/"
_LEGACY_NAME = ".dockercfg"

_LoginsByKey = dict[str, Login | None]  # by the key as the file spells it
_LoginsByRegistry = dict[str, _LoginsByKey]


def encode(login: Login) -> str:
    return base64.b64encode(f"{login.username}:{login.password}".encode()).decode()


def decode(encoded: object) -> Login | None:
    """Return the login in an `auth` value, which may lack its padding."""
    try:
        text = base64.b64decode(f"{encoded}==").decode()
    except ValueError:
        return None
    username, colon, password = text.partition(":")
    return Login(username, password) if colon else None


def in_header(endpoint: Endpoint) -> Login | None:
    """Return the login that goes with each request, in a Basic Authorization header."""
    for name, value in endpoint.headers:
        scheme, _space, encoded = value.strip().partition(" ")
        if name.lower() == "authorization" and scheme.lower() == "basic":
            return decode(encoded.strip())
    return None


def completed(login: Login, stored: Login | None, host: str) -> Login:
    """Return the login with a user name. A password that comes alone is the stored user's."""
    if login.username:
        return login
    if stored is None:
        message = f"A password is given for {host}, but the node has no login for it to go with."
        raise Refusal(Code.BAD_INPUT, message, "Give the `username` too.")
    return Login(stored.username, login.password)


def search_order(root: str | None, cwd: str = "/", home: str | None = None) -> list[str]:
    """Return the files in which Kubernetes's code looks for logins.

    `root` is a kubelet's root directory; cri-dockerd has none.
    """
    home = (home or cwd).rstrip("/")
    first_directories = [cwd.rstrip("/")]
    if root:
        first_directories.insert(0, root)

    paths = []
    for directory in (*first_directories, f"{home}/.docker", "/.docker"):
        paths.append(f"{directory}/config.json")
    for directory in (*first_directories, home, ""):
        paths.append(f"{directory}/{_LEGACY_NAME}")
    return list(dict.fromkeys(paths))


class LoginFiles:
    """The files that one program searches, of which it reads only the first that parses.

    So a new file must never be put ahead of one that works.
    """

    def __init__(self, paths: Sequence[str], new_file: str | None = None) -> None:
        self._paths = paths
        self._new_file = new_file or paths[0]

    def in_force(self, files: Draft) -> str | None:
        """Return the path of the file that is read."""
        readable = self._readable(files)
        return readable[0] if readable else None

    def registries(self, files: Draft) -> set[str]:
        return {name for name in self._logins_in_force(files) if "*" not in name}

    def get(self, files: Draft, name: str) -> Login | None:
        """Return the login for a whole registry."""
        for key, login in self._logins_in_force(files).get(names.canonical(name), {}).items():
            if login and _is_for_whole_registry(key):
                return login
        return None

    def partial_entries(self, files: Draft) -> dict[str, Login]:
        """Return the logins whose keys have a wildcard or a path, the most specific first."""

        def find() -> dict[str, Login]:
            entries = {}
            for logins in self._logins_in_force(files).values():
                for key, login in logins.items():
                    if login and ("*" in key or not _is_for_whole_registry(key)):
                        entries[key] = login
            return dict(sorted(entries.items(), reverse=True))

        return files.remember(("partial logins", *self._paths), find)

    def store(self, files: Draft, name: str, login: Login) -> None:
        login = completed(login, self.get(files, name), name)
        self.rotate(files, name, login)
        if self.get(files, name) == login:
            return

        path = self.in_force(files) or self._new_file
        file = _parsed(files, path)
        if not file.is_valid:
            message = f"{path} has an entry that cannot be decoded, so none of its logins is used."
            fix = "The file was left alone. Correct or remove that entry, then run again."
            raise Refusal(Code.BAD_FILE, message, fix)
        file.put(_DOCKER_HUB_KEY if name == names.DOCKER_HUB else name, {"auth": encode(login)})
        files.save_parsed(path, json_file, file.document, secret=True)

    def rotate(
        self, files: Draft, name: str, login: Login, *, same_user_only: bool = False
    ) -> None:
        """Update the entries that exist, and add none.

        An entry of another user stays if it is for a single project, or in a file that is not read.
        """
        current = self.get(files, name)
        if current:
            login = completed(login, current, name)
        if not login.username:
            return

        for path in self._readable(files):
            may_change_user = path == self.in_force(files) and not same_user_only
            for key, stored in _parsed(files, path).stored_for(name).items():
                if stored is None or stored == login:
                    continue
                is_same_user = stored.username == login.username
                if is_same_user or (may_change_user and _is_for_whole_registry(key)):
                    file = _parsed(files, path)
                    file.put(key, _with_login(file.entries[key], login))
                    files.save_parsed(path, json_file, file.document, secret=True)

    def remove(self, files: Draft, name: str) -> None:
        for path in self._readable(files):
            file = _parsed(files, path)
            if file.stored_for(name):
                file.remove(name)
                files.save_parsed(path, json_file, file.document)

    def _logins_in_force(self, files: Draft) -> _LoginsByRegistry:
        path = self.in_force(files)
        return _parsed(files, path).logins if path else {}

    def _readable(self, files: Draft) -> list[str]:
        return [path for path in self._paths if _is_readable(files, path)]


class _File:
    """One file's document, and an index of its logins that follows each edit."""

    def __init__(self, text: str) -> None:
        self.is_blank = not text.strip()
        self.document = json_file.load(text)
        self.entries = self._entries()
        self.is_valid = _are_valid(self.entries)
        self.logins: _LoginsByRegistry = {}
        if self.is_valid:
            for key, entry in self.entries.items():
                self.put(key, entry)

    def _entries(self) -> Json:
        """Return the part of the document that holds the entries, after adding it if need be."""
        if not isinstance(self.document.get("auths"), dict):
            self.document["auths"] = {}
        entries: Json = self.document["auths"]
        return entries

    def stored_for(self, name: str) -> _LoginsByKey:
        return dict(self.logins.get(names.canonical(name), {}))

    def put(self, key: str, entry: Json) -> None:
        self.entries[key] = entry
        self.logins.setdefault(names.canonical(names.host_of(key)), {})[key] = _login_in(entry)

    def remove(self, name: str) -> None:
        for key in self.logins.pop(names.canonical(name)):
            del self.entries[key]


class _LegacyFile(_File):
    def _entries(self) -> Json:
        return self.document


def unexpressed_logins(files: Draft, logins: LoginFiles) -> Iterator[tuple[str, str]]:
    """Yield, in words and with its place, what is more than a password for a whole registry."""
    path = logins.in_force(files)
    if path is None:
        return
    for key in logins.partial_entries(files):
        yield "a login for a single project, or for a wildcard", f"{path}: {_without_login(key)}"
    file = _parsed(files, path)
    for key, entry in file.entries.items():
        if entry.get("identitytoken") or entry.get("registrytoken"):
            yield "a login by token", f"{path}: {_without_login(key)}"
    if file.document.get("credsStore") or file.document.get("credHelpers"):
        yield "credential helpers", path


def _without_login(key: str) -> str:
    return key.rpartition("@")[2]


def document_of(files: Draft, path: str) -> Json:
    """Return all that a file of logins holds, which must not be changed."""
    return _parsed(files, path).document


def _parsed(files: Draft, path: str) -> _File:
    return files.parsed(path, _LegacyFile if path.endswith(_LEGACY_NAME) else _File)


def _is_readable(files: Draft, path: str) -> bool:
    """A program skips a file that is missing or malformed, but not one that is merely large."""
    try:
        file = _parsed(files, path)
    except OverLimit:
        raise
    except Refusal:
        return False
    return file.is_valid and not file.is_blank


def _with_login(entry: Json, login: Login) -> Json:
    # An identity token would be used in place of the password.
    renewed = {key: value for key, value in entry.items() if key != "identitytoken"}
    if "password" in entry:
        renewed.update(username=login.username, password=login.password)
    if "auth" in entry:
        renewed["auth"] = encode(login)
    return renewed


def _are_valid(entries: Json) -> bool:
    for entry in entries.values():
        if not isinstance(entry, dict):
            return False
        if entry.get("auth") and decode(entry["auth"]) is None:
            return False
    return True


def _login_in(entry: Json) -> Login | None:
    if entry.get("auth"):
        return decode(entry["auth"])
    if entry.get("password"):
        return Login(str(entry.get("username", "")), str(entry["password"]))
    return None


def _is_for_whole_registry(key: str) -> bool:
    without_scheme = key.split("://", 1)[-1]
    _host, _slash, path = without_scheme.partition("/")
    return path.strip("/") in ("", "v1", "v2")
