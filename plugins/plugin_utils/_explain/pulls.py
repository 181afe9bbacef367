"""Faults in pulling an image, and certificate faults of any client on the node."""

from __future__ import annotations

import re

from ...module_utils._pull_errors import classify
from .._core.findings import Severity
from .._core.fixes import command
from . import layers, names
from .fault import Fault

UNKNOWN_CAUSE = "pull-failed"

# What happened, and what to do where the text gives no command or no playbook can help.
_CAUSES = {
    "http-registry": (
        "The runtime spoke HTTPS to {server}, which answers in plain HTTP. "
        "If HTTP is already allowed, that setting is not in force or the tag does not exist.",
        "Run playbooks/fix_insecure_registry.yml with nodemend_image set to the image that fails.",
    ),
    "https-registry": (
        "The runtime spoke plain HTTP to {server}, which expects HTTPS.",
        "Set this registry's transport to https.",
    ),
    "untrusted-ca": (
        "The node does not trust the CA that signed the certificate of {server}.",
        "Give the CA as nodemend_ca: to playbooks/fix_insecure_registry.yml for a registry, "
        "or to playbooks/fix_ca_trust.yml for any other server.",
    ),
    "certificate-name": (
        "The certificate of {server} is not valid for that name.",
        "Reissue the certificate with this name or address as a subject alternative name, or use a name that it has. "
        "Trusting its CA will not help.",
    ),
    "certificate-dates": (
        "The certificate of {server} has expired or is not valid yet.",
        "Check the node's clock. If it is right, renew the certificate.",
    ),
    "client-certificate": (
        "The node has no client certificate that {server} accepts.",
        "Set client_cert and client_key for this registry in nodemend_registries, then run playbooks/apply.yml.",
    ),
    "unauthorized": (
        "Access was denied by {server}: the login is missing or wrong, or the repository does not exist.",
        "Check the image's name, then the pod's imagePullSecrets or the node's login for this registry.",
    ),
    "image-not-found": (
        "The image was not found on {server}.",
        "Correct the image's name or tag, or push it.",
    ),
    "wrong-platform": (
        "The image has no build for this node's platform.",
        "Publish the image for this platform, or keep the pod off these nodes with a nodeSelector.",
    ),
    "rate-limited": (
        "Pulls from {server} are being rate-limited.",
        "Wait for the limit to reset. To stay under it, give this registry a login or a mirror in nodemend_registries.",
    ),
    "dns": (
        "The node cannot resolve a name that it needs to reach {server}. Pulls use the node's DNS, not the cluster's.",
        "Check the name and the node's /etc/resolv.conf. For a registry in the cluster, use an address the node knows.",
    ),
    "unreachable": (
        "The node got no usable answer from {server}.",
        "Check that the registry is up, and the route, firewall and proxy between it and the node.",
    ),
    "proxy": (
        "A proxy failed or refused the connection to {server}.",
        "Correct HTTPS_PROXY in the runtime's service environment, or add the registry to its NO_PROXY.",
    ),
    **layers.CAUSES,
    UNKNOWN_CAUSE: (
        "A pull from {server} failed, and the text shows no cause that we know.",
        "Run playbooks/diagnose.yml with nodemend_image set to the image that fails.",
    ),
}
_CERTIFICATE_CODES = ("untrusted-ca", "certificate-name", "certificate-dates")
_NOT_MENDED_ON_A_NODE = ("certificate-name", "certificate-dates", "image-not-found", "wrong-platform", "rate-limited")

_PULL = re.compile(
    r"(?:[Ff]ailed(?: to)?|Back-off|Error) pull(?:ing)?(?: and unpack)? image|pulling image(?: failed)?:|PullImage "
    r"|ErrImagePull|failed to (?:resolve (?:reference|image)|get sandbox image|do request|authorize)"
    r"|failed to register layer|error pulling image configuration"
    r"|initializing source|pinging (?:container|docker) registry|reading manifest|trying next host"
    r"|(?:for|with) pull after error|/images/create|Error response from daemon: (?!(?:network|plugin|No such|get) )"
)
_PULL_FAILED = re.compile(r"[Ff]ailed(?: to)? pull|Back-off pulling|ErrImagePull|failed to get sandbox image")
_ONLY_REGISTRIES_SAY = re.compile(
    r"pull access denied|no basic auth cred|manifest unknown|manifest for |toomanyrequests|no match for platform"
    r"|no image found in|unauthorized: authentication req|requested access to the resource"
)
_BARE_ERROR = re.compile(r"\W{0,3}(?:dial tcp: lookup|proxyconnect tcp|net/http: TLS|remote error: tls)")
_CLUSTER_TRAFFIC = re.compile(
    r"/api/v1|/apis/|:1?6443\b|:1025\d\b|:23(?:79|80)\b|connect to the server|webhook|probe failed"
    r"|authenticate the request|authority certificate \"kubernetes\""
)
_SANDBOX = re.compile(r"sandbox image|[Pp]od ?[Ss]andbox\b|create (?:a )?sandbox|start sandbox")
_PAUSE = re.compile(r"(?:^|/)(?:mirrored-)?pause(?:-(?:amd64|arm64|arm|ppc64le|s390x))?(?:[:@][^/]*)?$")
# Daemons log these on the way to a pull that then works, and for our own probes without naming them.
_ONE_ATTEMPT = re.compile(r"trying next host|Attempting next endpoint|Error getting v2 registry|Not continuing with")
_TRAILING_FIELDS = re.compile(r'" (?:pod|podUID|logger)=')


def pull_fault(text: str) -> Fault | None:
    pull = _PULL.search(text)
    asked = names.registry_asked(text)
    if not (pull or asked or _ONLY_REGISTRIES_SAY.search(text)):
        return _fault_without_a_pull(text)

    # What comes before the error is a log's prefix or someone's prose.
    error = _TRAILING_FIELDS.split(text[pull.start() :] if pull else text)[0]
    image = names.image_in(text)
    cause = _cause(error)
    if cause is None and not (image and _PULL_FAILED.search(text)):
        return None
    registry = names.registry_of(image) if image else asked or names.host_dialled(text)
    mirror = asked if asked != registry else None
    code = cause or UNKNOWN_CAUSE
    is_fetching = layers.was_fetching_layers(error) and cause not in (None, "rate-limited")
    store = names.origin_in(error) if is_fetching and not asked else None
    other = store or mirror
    server = f"{other} (for {registry})" if other and registry else registry or "the registry"
    message = _CAUSES[code][0].format(server=server)
    fix = _fix(code, image, registry, other)
    severity: Severity = "note" if cause is None or _ONE_ATTEMPT.search(text) else "error"

    from_ctr = bool(re.search(r"(?:^|\s)ctr: ", text))
    if from_ctr:
        message += " This came from ctr, which ignores the kubelet's registry settings: check with crictl pull."
        fix = command("diagnose", image=image) if image else _CAUSES[UNKNOWN_CAUSE][1]
    elif _SANDBOX.search(text) or (image and _PAUSE.search(image)):
        message = f"The pause image cannot be pulled, so no pod can start. {message}"
        if cause == "unauthorized":
            message += " It is pulled with the node's login, never with a pod's imagePullSecrets."
        fix = command("diagnose", image=image) if image else command("diagnose")
        code, severity = "pause-image", "error"
    return Fault(
        code,
        severity,
        message,
        fix,
        error,
        lambda piece: _cause(piece) == cause,
        image,
        registry,
        cause if code == "pause-image" else None,
        from_ctr=from_ctr,
        is_late=is_fetching or cause in layers.CODES,
        layer_store=store,
    )


def _cause(error: str) -> str | None:
    return classify(error) or layers.classify_late(error)


def _fix(code: str, image: str | None, registry: str | None, mirror: str | None) -> str:
    if code in (*_NOT_MENDED_ON_A_NODE, *layers.CODES, "client-certificate") or registry is None:
        return _CAUSES[code][1]
    playbook = "fix_insecure_registry" if code == "http-registry" and not mirror else "diagnose"
    return command(playbook, image=image) if image else command(playbook, registry=registry)


def _fault_without_a_pull(text: str) -> Fault | None:
    """Any program can time out or get a 404, so only errors that speak for themselves count here."""
    if not ("x509" in text or "HTTP" in text or _BARE_ERROR.match(text)) or _CLUSTER_TRAFFIC.search(text):
        return None
    code = classify(text)
    origin = names.origin_in(text)
    if code is None:
        return None
    if code in _CERTIFICATE_CODES:
        server = origin or "the server"
    elif not origin and (code in ("http-registry", "https-registry") or _BARE_ERROR.match(text)):
        server = "the registry"
    else:
        return None
    message, fix = _CAUSES[code]
    if code == "untrusted-ca" and origin:
        message += " Add -e nodemend_ca=FILE to the command."
        fix = command("fix_ca_trust", ca_endpoints=origin)
    registry = names.host_dialled(text) if code == "dns" else None
    message = message.format(server=registry or server)
    return Fault(
        code, "error", message, fix, text, lambda piece: classify(piece) == code, registry=registry, origin=origin
    )
