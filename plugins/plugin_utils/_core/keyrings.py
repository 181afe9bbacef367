"""Pull secrets, and the logins that the kubelet takes from them for one image."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...module_utils import _limits as limits
from ...module_utils._logins import host_matches
from . import names
from .registry import Login
from .wording import some_of

# Why a secret gives no login. Only `unread` leaves open whether the kubelet finds one in it.
Flaw = Literal["missing", "wrong-type", "malformed", "other-host", "empty", "unread"]

_HUB_KEY = "index.docker.io"
_KEY = re.compile(r"(?:https?://)?(?:[^/]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)")
_SHOWN_KEY = re.compile(r"[\w*.:\[\]-]{1,100}(?:/[\w./-]{0,100})?", re.ASCII)
_WORDS: dict[Flaw, str] = {
    "missing": "does not exist",
    "wrong-type": "has the type {detail}, and the kubelet reads only Docker's two types",
    "malformed": "is malformed: {detail}",
    "other-host": "has no login for {subject}, {detail}",
    "empty": "has neither a user name nor a password for {subject}",
    "unread": "was not read, since {detail}",
}


class Entry(NamedTuple):
    key: str  # as `index_key` gives it
    login: Login


@dataclass(frozen=True)
class PullSecret:
    """It stays on the controller. Only a `Keyring`'s logins go to a node."""

    name: str  # with its namespace
    entries: tuple[Entry, ...] = ()
    flaw: Flaw | None = None
    detail: str = ""

    def covers(self, registry: str) -> bool:
        """Tell whether it has a login for any image of a registry."""
        hosts = {entry.key.partition("/")[0] for entry in self.entries}
        if registry == names.DOCKER_HUB and _HUB_KEY in hosts:
            return True
        return any(host_matches(host, registry) for host in hosts)

    def unusable_for(self, subject: str) -> Unusable:
        """Return why it gives no login for a repository or a registry that it does not cover."""
        if self.flaw:
            return Unusable(self.name, self.flaw, self.detail, subject)
        keys = [entry.key for entry in self.entries if _SHOWN_KEY.fullmatch(entry.key)]
        detail = f"only for {some_of(keys, 3)}" if keys else "or for any other registry"
        return Unusable(self.name, "other-host", detail, subject)


class Unusable(NamedTuple):
    secret: str
    flaw: Flaw
    detail: str = ""
    subject: str = ""

    def __str__(self) -> str:
        if not self.secret:
            return "The pull secrets of its pods were not read."
        words = _WORDS[self.flaw].format(detail=self.detail, subject=self.subject)
        return f"The pull secret {self.secret} {words}."


@dataclass(frozen=True)
class Keyring:
    """What some secrets give for one image."""

    logins: tuple[Login, ...] = ()  # in the order in which the kubelet tries them
    sources: tuple[str, ...] = ()  # the secrets that they are from
    unusable: tuple[Unusable, ...] = ()

    @property
    def names_secrets(self) -> bool:
        return bool(self.sources or self.unusable)

    def with_flaw(self, *flaws: Flaw) -> list[Unusable]:
        return [each for each in self.unusable if each.flaw in flaws]


# Those of a pod that a stored diagnosis names, and that the cluster does not show now.
UNKNOWN_SECRETS = Keyring(unusable=(Unusable("", "unread"),))


def index_key(key: str) -> str:
    """Return a key of `auths` as the kubelet files it: without a scheme or an API's root."""
    parts = _KEY.match(key)
    if parts is None:
        return key
    path = parts["path"]
    if path.startswith(("/v1/", "/v2/")):
        path = path[3:]
    return parts["host"] + ("" if path == "/" else path)


def repository_of(image: str) -> str:
    """Return the name that the kubelet looks up. Of Docker Hub's aliases, it folds only one."""
    parts = names.split_image(image)
    host = image.partition("/")[0] if names.has_registry(image) else names.DOCKER_HUB
    return f"{names.DOCKER_HUB if host == _HUB_KEY else host}/{parts.repository}"


def keyring_for(repository: str, secrets: Sequence[PullSecret]) -> Keyring:
    entries = [(entry, secret.name) for secret in secrets for entry in secret.entries]
    matching = [each for each in entries if _matches(each[0].key, repository)]
    if not matching and repository.startswith(f"{names.DOCKER_HUB}/"):
        matching = [each for each in entries if each[0].key == _HUB_KEY]
    matching.sort(key=lambda each: each[0].key, reverse=True)  # the longer path comes first

    filled = [(entry.login, name) for entry, name in matching if entry.login != Login("", "")]
    logins = list(dict.fromkeys(login for login, _name in filled))
    sources = dict.fromkeys(name for _login, name in filled)
    matched = {name for _entry, name in matching}
    unusable = [
        Unusable(secret.name, "empty", "", repository)
        if secret.name in matched
        else secret.unusable_for(repository)
        for secret in secrets
        if secret.name not in sources
    ]
    if len(logins) > limits.POD_LOGINS.most:
        detail = f"only {limits.POD_LOGINS} are tried for one image"
        unusable.append(Unusable(filled[-1][1], "unread", detail))
    return Keyring(tuple(logins[: limits.POD_LOGINS.most]), tuple(sources), tuple(unusable))


def _matches(key: str, repository: str) -> bool:
    key_host, _slash, key_path = key.partition("/")
    host, _slash, path = repository.partition("/")
    return host_matches(key_host, host) and path.startswith(key_path)
