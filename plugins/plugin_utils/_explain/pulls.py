"""Faults in pulling an image, and certificate faults of any client on the node."""

from __future__ import annotations

import re

from ...module_utils._pull_errors import classify
from .._core.catalogue import Code
from .._core.findings import Severity
from .._core.fixes import RunPlaybook
from . import layers, names
from .fault import Fault

# What happened, and what to do where the text gives no command or no playbook can help.
_CAUSES = {
    Code.HTTP_REGISTRY: (
        "The runtime spoke HTTPS to {server}, which answers in plain HTTP. "
        "If HTTP is already allowed, that setting is not in force or the tag does not exist.",
        "Run playbooks/fix_insecure_registry.yml with nodemend_image set to the image that fails.",
    ),
    Code.HTTPS_REGISTRY: (
        "The runtime spoke plain HTTP to {server}, which expects HTTPS.",
        "Set this registry's transport to https.",
    ),
    Code.UNTRUSTED_CA: (
        "The node does not trust the CA that signed the certificate of {server}.",
        "Give the CA as nodemend_ca: to playbooks/fix_insecure_registry.yml for a registry, "
        "or to playbooks/fix_ca_trust.yml for any other server.",
    ),
    Code.CERTIFICATE_NAME: (
        "The certificate of {server} is not valid for that name.",
        "Reissue the certificate with this name or address as a subject alternative name, or use a name that it has. "
        "Trusting its CA will not help.",
    ),
    Code.CERTIFICATE_DATES: (
        "The certificate of {server} has expired or is not valid yet.",
        "Check the node's clock. If it is right, renew the certificate.",
    ),
    Code.CLIENT_CERTIFICATE: (
        "The node has no client certificate that {server} accepts.",
        "Set client_cert and client_key for this registry in nodemend_registries, then run playbooks/apply.yml.",
    ),
    Code.UNAUTHORIZED: (
        "Access was denied by {server}: the login is missing or wrong, or the repository does not exist.",
        "Check the image's name, then the pod's imagePullSecrets or the node's login for this registry.",
    ),
    Code.IMAGE_NOT_FOUND: (
        "The image was not found on {server}.",
        "Correct the image's name or tag, or push it.",
    ),
    Code.WRONG_PLATFORM: (
        "The image has no build for this node's platform.",
        "Publish the image for this platform, or keep the pod off these nodes with a nodeSelector.",
    ),
    Code.RATE_LIMITED: (
        "Pulls from {server} are being rate-limited.",
        "Wait for the limit to reset. To stay under it, give this registry a login or a mirror in nodemend_registries.",
    ),
    Code.DNS: (
        "The node cannot resolve a name that it needs to reach {server}. Pulls use the node's DNS, not the cluster's.",
        "Check the name and the node's /etc/resolv.conf. For a registry in the cluster, use an address the node knows.",
    ),
    Code.UNREACHABLE: (
        "The node got no usable answer from {server}.",
        "Check that the registry is up, and the route, firewall and proxy between it and the node.",
    ),
    Code.PROXY: (
        "A proxy failed or refused the connection to {server}.",
        "Correct HTTPS_PROXY in the runtime's service environment, or add the registry to its NO_PROXY.",
    ),
    **layers.CAUSES,
    Code.PULL_FAILED: (
        "A pull from {server} failed, and the text shows no cause that we know.",
        "Run playbooks/diagnose.yml with nodemend_image set to the image that fails.",
    ),
}
_CERTIFICATE_CODES = (Code.UNTRUSTED_CA, Code.CERTIFICATE_NAME, Code.CERTIFICATE_DATES)
_NOT_MENDED_ON_A_NODE = (
    Code.CERTIFICATE_NAME,
    Code.CERTIFICATE_DATES,
    Code.IMAGE_NOT_FOUND,
    Code.WRONG_PLATFORM,
    Code.RATE_LIMITED,
)

_PULL = re.compile(
    r"(?:[Ff]ailed(?: to)?|Back-off|Error) pull(?:ing)?(?: and unpack)? image|pulling image(?: failed)?:|PullImage "
    r"|ErrImagePull|failed to (?:resolve (?:reference|image)|get sandbox image|do request|authorize)"
    r"|failed to register layer|error pulling image configuration"
    r"|initializing source|pinging (?:container|docker) registry|reading manifest|trying next host"
    r"|(?:for|with) pull after error|/images/create|Error response from daemon: (?!(?:network|plugin|No such|get) )"
)
_PULL_FAILED = re.compile(
    r"[Ff]ailed(?: to)? pull|Back-off pulling|ErrImagePull|failed to get sandbox image"
)
_ONLY_REGISTRIES_SAY = re.compile(
    r"pull access denied|no basic auth cred|manifest unknown|manifest for |toomanyrequests|no match for platform"
    r"|no image found in|unauthorized: authentication req|requested access to the resource"
)
_BARE_ERROR = re.compile(
    r"\W{0,3}(?:dial tcp: lookup|proxyconnect tcp|net/http: TLS|remote error: tls)"
)
_CLUSTER_TRAFFIC = re.compile(
    r"/api/v1|/apis/|:1?6443\b|:1025\d\b|:23(?:79|80)\b|connect to the server|webhook|probe failed"
    r"|authenticate the request|authority certificate \"kubernetes\""
)
_SANDBOX = re.compile(r"sandbox image|[Pp]od ?[Ss]andbox\b|create (?:a )?sandbox|start sandbox")
_PAUSE = re.compile(
    r"(?:^|/)(?:mirrored-)?pause(?:-(?:amd64|arm64|arm|ppc64le|s390x))?(?:[:@][^/]*)?$"
)
# Daemons log these on the way to a pull that then works, and for our own probes without naming them.
_ONE_ATTEMPT = re.compile(
    r"trying next host|Attempting next endpoint|Error getting v2 registry|Not continuing with"
)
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
    code = cause or Code.PULL_FAILED
    is_fetching = layers.was_fetching_layers(error) and cause not in (None, Code.RATE_LIMITED)
    store = names.origin_in(error) if is_fetching and not asked else None
    other = store or mirror
    server = f"{other} (for {registry})" if other and registry else registry or "the registry"
    message = _CAUSES[code][0].format(server=server)
    fix = _fix(code, image, registry, other)
    severity: Severity = "note" if cause is None or _ONE_ATTEMPT.search(text) else "error"

    from_ctr = bool(re.search(r"(?:^|\s)ctr: ", text))
    if from_ctr:
        message += " This came from ctr, which ignores the kubelet's registry settings: check with crictl pull."
        fix = RunPlaybook("diagnose", {"image": image}) if image else _CAUSES[Code.PULL_FAILED][1]
    elif _SANDBOX.search(text) or (image and _PAUSE.search(image)):
        message = f"The pause image cannot be pulled, so no pod can start. {message}"
        if cause == Code.UNAUTHORIZED:
            message += " It is pulled with the node's login, never with a pod's imagePullSecrets."
        fix = RunPlaybook("diagnose", {"image": image}) if image else RunPlaybook("diagnose")
        code, severity = Code.PAUSE_IMAGE, "error"
    return Fault(
        code,
        severity,
        message,
        fix,
        error,
        lambda piece: _cause(piece) == cause,
        image,
        registry,
        cause if code == Code.PAUSE_IMAGE else None,
        from_ctr=from_ctr,
        is_late=is_fetching or cause in layers.CODES,
        layer_store=store,
    )


def _cause(error: str) -> Code | None:
    code = classify(error) or layers.classify_late(error)
    return Code(code) if code else None


def _fix(code: str, image: str | None, registry: str | None, mirror: str | None) -> str:
    if code in (*_NOT_MENDED_ON_A_NODE, *layers.CODES, Code.CLIENT_CERTIFICATE) or registry is None:
        return _CAUSES[code][1]
    playbook = "fix_insecure_registry" if code == Code.HTTP_REGISTRY and not mirror else "diagnose"
    return (
        RunPlaybook(playbook, {"image": image})
        if image
        else RunPlaybook(playbook, {"registry": registry})
    )


def _fault_without_a_pull(text: str) -> Fault | None:
    """Any program can time out or get a 404, so only errors that speak for themselves count here."""
    if not ("x509" in text or "HTTP" in text or _BARE_ERROR.match(text)) or _CLUSTER_TRAFFIC.search(
        text
    ):
        return None
    classified = classify(text)
    code = Code(classified) if classified else None
    origin = names.origin_in(text)
    if code is None:
        return None
    if code in _CERTIFICATE_CODES:
        server = origin or "the server"
    elif not origin and (
        code in (Code.HTTP_REGISTRY, Code.HTTPS_REGISTRY) or _BARE_ERROR.match(text)
    ):
        server = "the registry"
    else:
        return None
    message, fix = _CAUSES[code]
    if code == Code.UNTRUSTED_CA and origin:
        message += " Add -e nodemend_ca=FILE to the command."
        fix = RunPlaybook("fix_ca_trust", {"ca_endpoints": origin})
    registry = names.host_dialled(text) if code == Code.DNS else None
    message = message.format(server=registry or server)
    return Fault(
        code,
        "error",
        message,
        fix,
        text,
        lambda piece: classify(piece) == code,
        registry=registry,
        origin=origin,
    )
