"""The logins that the kubelet tries for an image: the stored ones, then its providers'."""

import fnmatch
import functools
import json
import subprocess
import threading
from typing import TYPE_CHECKING, List, NamedTuple, Optional

from ._clients.wire import json_object
from ._commands import SYSTEM_PATH

if TYPE_CHECKING:
    from ._protocol.daemons import KubeletLogins, ProviderCall, PullLogin

_PROVIDER_SECONDS = 60  # the kubelet's own limit
_LONGEST_COMPLAINT = 300
_ONE_PROVIDER_AT_A_TIME = threading.Lock()


class Logins(NamedTuple):
    to_try: List[Optional["PullLogin"]]  # only None, if there is no login at all
    complaints: List[str]  # about the providers that failed


def key_matches(key: str, image: str) -> bool:
    """Tell whether the kubelet takes a login's key, or a provider's pattern, to cover an image."""
    key_host, _slash, key_path = key.split("://", 1)[-1].partition("/")
    host, _slash, path = image.partition("/")
    key_name, _colon, key_port = key_host.partition(":")
    name, _colon, port = host.partition(":")
    patterns = key_name.split(".")
    labels = name.split(".")
    if key_port != port or len(patterns) != len(labels):
        return False
    if f"{key_path}/".startswith(("v1/", "v2/")):
        key_path = key_path[3:]
    return all(map(fnmatch.fnmatchcase, labels, patterns)) and path.startswith(key_path)


def logins_to_try(first: Optional["PullLogin"], more: Optional["KubeletLogins"]) -> Logins:
    to_try: List[Optional["PullLogin"]] = [first] if first else []
    complaints = []
    if more:
        to_try += more["stored"]
        for call in more["providers"]:
            with _ONE_PROVIDER_AT_A_TIME:
                provided = _ask_provider(json.dumps(call))
            to_try += provided.to_try
            complaints += provided.complaints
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
        done = subprocess.run(
            call["argv"],
            input=json.dumps(request).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={"PATH": SYSTEM_PATH, **call["env"]},
            timeout=_PROVIDER_SECONDS,
            check=False,
        )
    except OSError as error:
        return _failed(call, f"cannot be run: {error.strerror}")
    except subprocess.TimeoutExpired:
        return _failed(call, f"did not finish in {_PROVIDER_SECONDS} seconds")
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()[-_LONGEST_COMPLAINT:]
        return _failed(call, f"ends with exit code {done.returncode}: {complaint}")

    response = json_object(done.stdout)
    is_response = response.get("kind") == "CredentialProviderResponse"
    if not is_response or response.get("apiVersion") != call["api_version"]:
        return _failed(call, f"prints no CredentialProviderResponse of {call['api_version']}")
    logins: List[Optional["PullLogin"]] = []
    entries = response.get("auth")
    for key, entry in entries.items() if isinstance(entries, dict) else ():
        if isinstance(entry, dict) and key_matches(key, call["image"]):
            username = str(entry.get("username", ""))
            logins.append({"username": username, "password": str(entry.get("password", ""))})
    return Logins(logins, [])


def _failed(call: "ProviderCall", how: str) -> Logins:
    return Logins([], [f"The kubelet's credential provider {call['argv'][0]} {how}."])
