"""The values that a diff may show. To have one more setting shown, add its key to `_KEYS`."""

from __future__ import annotations

import re
from collections.abc import Collection

from .._core.secrets import Place, Span, is_secret_key, login_span

# Settings whose value is a name, a path, an address or a quantity. Keys are spelt as `Place` has them.
# In order: containerd, Docker, CRI-O, k3s, Kubernetes, systemd and the network.
_KEYS = frozenset(
    """
    accepts address base-runtime-spec bin-dirs binaryname ca capabilities client default-runtime-name disabled-plugins
    endpoint format imports key-model level path platform platforms required-plugins returns root runtime
    runtime-engine runtime-type sandbox sandbox-image sandboxer server shim snapshotter state type username

    authorization-plugins base bridge cgroup-parent credsstore data-root default-runtime dns dns-search host hosts
    insecure-registries insecure-registry log-level mode native.cgroupdriver registry-mirror registry-mirrors tag

    cgroup-manager conmon-cgroup location pause-image prefix pull-from-mirror unqualified-search-registries

    container-runtime-endpoint disable flannel-backend flannel-iface image-service-endpoint node-label node-name
    node-taint private-registry system-default-registry tls-san

    cgroup-root cloud-provider cluster-domain config container-runtime disable-admission-plugins
    enable-admission-plugins enforce-node-allocatable eviction-hard eviction-soft feature-gates hostname-override
    kube-reserved kubeconfig kubelet-cgroups network-plugin node-labels pod-infra-container-image register-with-taints
    resolv-conf runtime-cgroups runtime-config service-node-port-range system-reserved tls-cipher-suites
    tls-min-version

    after before bindsto conditionpathexists documentation environmentfile killmode partof requires restart slice
    wantedby wants

    ctstate dport dports unmanaged-devices
    """.split()  # noqa: SIM905
)
_KEY_ENDINGS = (
    "-address",
    "-dir",
    "-driver",
    "-file",
    "-format",
    "-mode",
    "-path",
    "-policy",
    "-port",
    "-proxy",
    "-size",
)
# Words that say nothing under any key that is not a secret's.
_WORDS = frozenset(
    """
    true false yes no on off null ~ none infinity unlimited server agent export \\
    iptables iptables-legacy iptables-nft ip6tables ip6tables-legacy ip6tables-nft
    br_netfilter overlay nodemend comment conntrack tcp udp icmp || && *filter *nat *mangle *raw
    accept drop reject return commit forward input output :forward :input :output
    """.split()  # noqa: SIM905
)
_QUANTITY = (
    r"-?\d{1,5}(?:\.\d{1,3})?|(?:\d{1,6}(?:[num]?s|[mh]|[kKmMgGT]i?[bB]?|%%?)){1,3}|\[\d+:\d+\]"
)
_ADDRESS = r"(?:\d{1,3}(?:\.\d{1,3}){3}|\[?[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}\]?)(?:[:/]\d{1,5})?"
_ROOTS = "etc|var|run|usr|opt|bin|sbin|lib|home|root|srv|mnt|data|tmp|sys|dev|proc|snap"
_PATH = rf"-?(?:unix://)?(?:/(?:{_ROOTS})|\$\{{[A-Z_]+\}})(?:/[\w.*:${{}}/-]*)?"
_HARMLESS_SHAPE = re.compile(
    rf"{_QUANTITY}|{_ADDRESS}(?:,{_ADDRESS})*|{_PATH}|\$[A-Z_]+|--[a-z][a-z-]*", re.ASCII
)
_NAMES = re.compile(r"[\w.,:;/*+=<>%${}\[\]@ -]*", re.ASCII)
_ORIGIN = re.compile(
    r"[a-z][a-z0-9+]{0,15}://(?:[\w.*-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?(?=[/?#]|\Z)", re.ASCII
)
_HOST = re.compile(r"(?:[\w.*-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?(?=[/?#]|\Z)", re.ASCII)
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_LONG_WORD = re.compile(rf"{_UUID}|(?<![A-Za-z0-9])(?<!sha256:)(?<!sha512:)[A-Za-z0-9]{{16,}}")
_CAMEL_CASE = r"[a-z]{0,16}(?:[A-Z]{1,4}[a-z]{2,16}){1,10}"
_ORDINARY_WORD = re.compile(
    rf"[a-z]{{1,24}}|[A-Z]{{1,12}}|{_CAMEL_CASE}|\d{{1,12}}|\d{{1,6}}[A-Za-z]{{1,3}}|\w{{1,3}}"
)
_PART = re.compile(r"[A-Za-z0-9]+")
_SETTING = re.compile(r"(?<![^,; ])([\w.-]+)=([^,]*)")
# A comment or another assignment on the same line.
_RUNS_ON = re.compile(r" [#;]|[ ;][\w.-]+=")
_OUR_COMMENT = re.compile(r"[A-Za-z ,.]{0,80}Written by nodemend[A-Za-z ,.]{0,80}\.")
_SENTENCE = re.compile(r"[A-Za-z :,.-]*")

Requested = Collection[tuple[str, str]]


def as_requested(place: Place, value: str) -> tuple[str, str]:
    """The same for a value as it was given and as a file quotes it."""
    return place.key.rpartition(".")[2], " ".join(_PART.findall(value))


def is_ordinary(value: str) -> bool:
    """It is made of words and numbers as people write them, which few passwords and no keys are."""
    return bool(_NAMES.fullmatch(value)) and all(
        map(_ORDINARY_WORD.fullmatch, _PART.findall(value))
    )


def is_our_comment(words: str) -> bool:
    return bool(_OUR_COMMENT.fullmatch(words))


def hidden_in_key(key: str) -> list[Span]:
    """A key may be a URL."""
    if "@" in key or "://" in key:
        return _hidden_in_name(key)
    return (
        []
        if "." in key or "/" in key
        else [span for span in _random_words(key, 0) if span[1] - span[0] > 24]
    )


def hidden_in_value(place: Place, value: str, requested: Requested) -> list[Span]:
    whole = [(0, len(value))]
    if not value:
        return []
    if place.is_secret(value):
        return whole
    if value.strip().lower() in _WORDS or _HARMLESS_SHAPE.fullmatch(value):
        return []
    if place.key in _KEYS or place.key.endswith(_KEY_ENDINGS):
        return _hidden_in_name(value)
    if place.key == "description" and _SENTENCE.fullmatch(value):
        return []
    if (
        not place.is_in_free_table
        and as_requested(place, value) in requested
        and is_ordinary(value)
    ):
        return _hidden_in_name(value)
    # Under an unknown key a URL may be a webhook, whose path is its password.
    login = login_span(value)
    origin = _HOST.match(value, login[1] + 1) if login and login[0] else _ORIGIN.match(value)
    if origin is None:
        return whole
    path = [(origin.end() + 1, len(value))] if len(value) > origin.end() + 1 else []
    return [login, *path] if login else path


def _hidden_in_name(value: str) -> list[Span]:
    """Even a known setting may have a login, a query or a token in it."""
    login = login_span(value)
    start = login[1] + 1 if login else 0
    query = re.search(r"[?#]", value[start:])
    end = start + query.start() if query else len(value)
    host = _HOST.match(value, start) if login else _ORIGIN.match(value)
    is_address = login or re.match(r"https?://", value)
    if (
        (is_address and not host)
        or not _NAMES.fullmatch(value, start, end)
        or _RUNS_ON.search(value)
    ):
        return [(0, len(value))]
    host = host or _HOST.match(value)
    hidden = [login] if login else []
    hidden += _random_words(value[:end], host.end() if host and "." in host[0] else start)
    hidden += [
        found.span(2)
        for found in _SETTING.finditer(value, start, end)
        if _sets_secret(*found.groups())
    ]
    if end + 1 < len(value):
        hidden.append((end + 1, len(value)))
    return hidden


def _sets_secret(name: str, value: str) -> bool:
    return is_secret_key(name) and value not in ("true", "false")


def _random_words(text: str, start: int) -> list[Span]:
    found = _LONG_WORD.finditer(text, start)
    return [word.span() for word in found if not _ORDINARY_WORD.fullmatch(word[0])]
