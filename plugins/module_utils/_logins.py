"""The logins that the kubelet tries for an image: the stored ones, then its providers'."""

import fnmatch
import functools
import json
import os
import re
import signal
import subprocess
import threading
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional

from ._clients.wire import json_object
from ._commands import SYSTEM_PATH
from ._files import Json

if TYPE_CHECKING:
    from ._protocol.daemons import KubeletLogins, ProviderCall, PullLogin

_PROVIDER_SECONDS = 60  # the kubelet's own limit
_LONGEST_COMPLAINT = 300
_SHORTEST_SECRET = 3
_SECRET_NAME = re.compile(r"key|secret|token|pass|pwd|cred|auth", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"""(?i)(?:key|secret|token|pass(?:word)?)["']?[=: ]+["']?([^\s"']+)""")
_JSON_PASSWORD = re.compile(r'"password\\?": ?\\?"([^"\\]+)')
_ONE_PROVIDER_AT_A_TIME = threading.Lock()


class Logins(NamedTuple):
    to_try: List[Optional["PullLogin"]]  # only None, if there is no login at all
    complaints: Dict[str, str]  # by the program of each provider that gave no login


def key_matches(key: str, image: str) -> bool:
    """Tell whether the kubelet takes a login's key, or a provider's pattern, to cover an image."""
    key_host, _slash, key_path = key.split("://", 1)[-1].partition("/")
    host, _slash, path = image.partition("/")
    if f"{key_path}/".startswith(("v1/", "v2/")):
        key_path = key_path[3:]
    return host_matches(key_host, host) and path.startswith(key_path)


def host_matches(pattern: str, host: str) -> bool:
    """A * stands for one label, or a part of one. Ports must be the same."""
    key_name, _colon, key_port = pattern.partition(":")
    name, _colon, port = host.partition(":")
    patterns = key_name.split(".")
    labels = name.split(".")
    if key_port != port or len(patterns) != len(labels):
        return False
    return all(map(fnmatch.fnmatchcase, labels, patterns))


def logins_to_try(first: Optional["PullLogin"], more: Optional["KubeletLogins"]) -> Logins:
    to_try: List[Optional["PullLogin"]] = [first] if first else []
    complaints: Dict[str, str] = {}
    if more:
        to_try += more["stored"]
        for call in more["providers"]:
            with _ONE_PROVIDER_AT_A_TIME:
                provided = _ask_provider(json.dumps(call))
            to_try += provided.to_try
            complaints.update(provided.complaints)
    return Logins(to_try or [None], complaints)


@functools.lru_cache(maxsize=None)
def _ask_provider(encoded_call: str) -> Logins:
    call: "ProviderCall" = json.loads(encoded_call)
    request = {
        "apiVersion": call["api_version"],
        "kind": "CredentialProviderRequest",
        "image": call["image"],
    }
    try:
        done = _run(call, json.dumps(request).encode())
    except OSError as error:
        is_missing = not os.path.exists(call["argv"][0])
        return _failed(call, "is missing" if is_missing else f"cannot be run: {error.strerror}")
    except subprocess.TimeoutExpired:
        return _failed(call, f"did not finish in {_PROVIDER_SECONDS} seconds")
    if done.returncode:
        return _failed(call, f"ends with exit code {done.returncode}: {_last_words(call, done)}")
    return _logins_in(call, json_object(done.stdout))


def _run(call: "ProviderCall", request: bytes) -> "subprocess.CompletedProcess[bytes]":
    with subprocess.Popen(
        call["argv"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={"PATH": SYSTEM_PATH, **call["env"]},
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(request, _PROVIDER_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # it is often a script, and its child that hangs
            raise
    return subprocess.CompletedProcess(call["argv"], process.returncode, stdout, stderr)


def _last_words(call: "ProviderCall", done: "subprocess.CompletedProcess[bytes]") -> str:
    """Return the end of what it complained of, without the secrets that it was given or gave."""
    arguments = " ".join(call["argv"][1:])
    secrets = [value for name, value in call["env"].items() if _SECRET_NAME.search(name)]
    secrets += _SECRET_VALUE.findall(f"{arguments} {done.stdout.decode(errors='replace')}")
    words = done.stderr.decode(errors="replace").strip()
    secrets += _JSON_PASSWORD.findall(words)  # the cut below may take its key away
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) > _SHORTEST_SECRET and not os.path.exists(secret):
            words = words.replace(secret, "********")
    if len(words) > _LONGEST_COMPLAINT:
        words = "..." + re.sub(r"^\S*", "", words[-_LONGEST_COMPLAINT:])
    return words or "it says nothing"


def _logins_in(call: "ProviderCall", response: Json) -> Logins:
    """What it prints may be a secret, however malformed, so none of that is quoted."""
    is_response = response.get("kind") == "CredentialProviderResponse"
    if not is_response or response.get("apiVersion") != call["api_version"]:
        return _failed(call, f"prints no CredentialProviderResponse of {call['api_version']}")
    if response.get("cacheKeyType") not in ("Image", "Registry", "Global"):
        return _failed(
            call, "prints a response whose cacheKeyType is not Image, Registry or Global"
        )

    logins: List[Optional["PullLogin"]] = []
    entries = response.get("auth")
    for key, entry in entries.items() if isinstance(entries, dict) else ():
        if isinstance(entry, dict) and key_matches(key, call["image"]):
            username = str(entry.get("username", ""))
            logins.append({"username": username, "password": str(entry.get("password", ""))})
    if not logins:
        return _failed(call, f"prints a response in which no key of `auth` covers {call['image']}")
    return Logins(logins, {})


def _failed(call: "ProviderCall", how: str) -> Logins:
    program = call["argv"][0]
    return Logins([], {program: f"The kubelet's credential provider {program} {how}."})
