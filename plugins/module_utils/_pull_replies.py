"""Telling who spoke in a runtime's error: the registry, its token service, or nobody.

Go wraps an error in those of its callers, and each layer has a fixed form. The first such form in
the text decides. What a registry says inside its own layer is never looked at, so its wording
cannot matter.
"""

import re
from typing import Optional

from ._pull_errors import classify, without_names

UNASKED = "unasked"  # the runtime gave up before any request, as over a file that it cannot read
NOBODY = "nobody"  # no HTTP reply came
TROUBLE = "trouble"  # a reply came, but perhaps from a front end or a broken token service
NO_TOKEN = "no-token"  # the token service turned the runtime down
REGISTRY = "registry"

_LINK = r"(?:^|: |= |\n)"
# containerd's resolver, whose own error follows. Docker may put "unknown: " before it.
_RESOLVER = r"failed to resolve (?:reference|image)(?: \W{0,3}<name>\W{0,3}?)?(?=: )"
# net/http's url.Error
_REQUEST = r"\b(?:Get|Head|Post) \W{0,3}<(?:https?|name)>\W{0,3}?: "
_TOKEN = r"failed to authorize|unable to retrieve auth token"
_STATUS = (
    r"(?:status code (?:\[[^]]*\]|<\w+>)?:? ?|status(?: from \w+ request to <\w+>)?: "
    r"|StatusCode: |from registry |HTTP )(?P<number>[1-5]\d\d)\b"
)
# The error codes of the distribution protocol, as its clients print them. Others become "unknown".
_ERROR_CODE = (
    r"(?:unknown|unsupported|unauthorized|denied|toomanyrequests"
    r"|(?:name|manifest|tag|digest|blob) (?:unknown|invalid))(?:: |\s*$)"
)
# How the runtimes themselves report a registry's 401 or 404, or its list of platforms.
_VERDICT = (
    r"(?:pull access denied|error from registry: |reading manifest \S+ in <name>: (?!Get |Status)"
    r"|(?:manifest for )?<name>:? not found|no match for platform|no matching manifest"
    r"|no image found in)"
)
_LAYER = (
    rf"(?P<request>{_REQUEST})|(?P<token>{_TOKEN})|{_STATUS}"
    rf"|(?P<registry>{_LINK}(?:{_ERROR_CODE}|{_VERDICT}))"
)
# Docker answers a challenge inside its HTTP client, so these come wrapped in a url.Error.
_NO_ACCESS = r"no basic auth credentials|(?:unauthorized|denied)(?::|\s*$)"


def who_replied(error: str) -> str:
    wording = re.split(_RESOLVER, without_names(error))[-1]
    layer = re.search(_LAYER, wording)
    if layer is None:
        return UNASKED
    inside = wording[layer.end() :]
    if layer.group("registry"):
        return REGISTRY
    if layer.group("token"):
        return _of_token_service(inside)
    if layer.group("request"):
        if re.match(_NO_ACCESS, inside):
            return REGISTRY
        return TROUBLE if re.match(_ERROR_CODE, inside) or re.search(_STATUS, inside) else NOBODY
    # A server that speaks TLS answers plain HTTP with 400, and a proxy with 407.
    status = int(layer.group("number"))
    return TROUBLE if status >= 500 or status in (400, 407) else REGISTRY


def _of_token_service(inside: str) -> str:
    if re.search(_REQUEST, inside):
        return NOBODY
    status = re.search(_STATUS, inside)
    if status and status.group("number") not in ("401", "403"):
        return TROUBLE
    return NO_TOKEN


def registry_answered(error: str) -> bool:
    """Tell whether the pull was turned down, so that the registry is reached and trusted."""
    return who_replied(error) in (REGISTRY, NO_TOKEN)


def cause_of(error: str) -> Optional[str]:
    """Return the finding code for a runtime's error, if it can be told."""
    if re.search(r"(?i)schema 1\b|manifest\.v1\+", error):
        return "image-format"
    if re.search(_RESOLVER, without_names(error)) and who_replied(error) == UNASKED:
        return classify(error) or "containerd-config"
    return classify(error)


def advice_on(error: str) -> str:
    """Return the way out of a failure that the runtime meets, and our own probe does not."""
    if re.search(r"remote error: tls: (?:handshake failure|protocol version)", error):
        return "Have the registry offer TLS 1.2 with ECDHE. Go no longer takes RSA key exchange."
    if who_replied(error) == NO_TOKEN:
        return "Check the login. The token service must take it by POST, or answer that with 405."
    return "The runtime's own words give the cause."
