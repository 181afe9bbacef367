"""How an endpoint can be reached with what the node has already, in whatever place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...module_utils._protocol.probes import ProbeResult
from .._core import names
from .._core.catalogue import Code
from .._core.certificates import presented
from .._core.route import Endpoint
from .._core.wording import some_of
from .._guards import node_certificates, node_credentials
from .._guards.probes import got_through
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from .attempt import Attempt
from .unread_settings import written_for

_WANTS_A_LOGIN = (Code.UNAUTHORIZED, Code.RATE_LIMITED)


@dataclass
class FoundAccess:
    fields: dict[str, object] = field(default_factory=dict)  # of an entry in `registries`
    causes: list[UnreadSetting] = field(default_factory=list)  # the places that they come from
    gets_through: bool = True  # with those fields
    lacks_ca: bool = False


def found_access(
    runtime: Runtime,
    name: str,
    attempt: Attempt,
    settings: Sequence[UnreadSetting],
    *,
    is_for_pod: bool = False,
) -> FoundAccess:
    """`settings` are the unread ones of the registry `name`, which the endpoint serves."""
    found = FoundAccess()
    result = attempt.result
    if attempt.code == Code.HTTP_REGISTRY:
        found.fields["transport"] = "http"
        result = attempt.over_http or result
    elif attempt.code == Code.HTTPS_REGISTRY and attempt.over_https:
        found.fields["transport"] = "https"
        result = attempt.over_https

    host = attempt.endpoint.host
    if result["code"] == Code.UNTRUSTED_CA:
        _add_trust(found, runtime, name, attempt.endpoint, result, settings)
    else:
        found.gets_through = got_through(result)

    # A failed handshake hides whether the server wants these too.
    is_hidden = result["code"] in (Code.UNTRUSTED_CA, Code.CLIENT_CERTIFICATE)
    reused = []
    if is_hidden and not attempt.endpoint.client and _has_client(found, runtime, name, host):
        reused.append("client_cert")
        found.gets_through = not found.lacks_ca
    # What one pod lacks is no reason to give a login to all.
    is_wanted = result["code"] in _WANTS_A_LOGIN and not is_for_pod
    takes_login = runtime.engine.logs_in_to_mirrors or not attempt.is_mirror
    lacks_login = takes_login and not attempt.endpoint.login
    if lacks_login and _has_login(found, runtime, name, host, settings, is_wanted):
        reused.append("login")
    if reused:
        found.fields["reuse"] = reused
    return found


def ca_on_node(runtime: Runtime, result: ProbeResult) -> node_certificates.FoundCertificate | None:
    return node_certificates.verifying(runtime.plan, presented(result))


def _add_trust(
    found: FoundAccess,
    runtime: Runtime,
    name: str,
    endpoint: Endpoint,
    result: ProbeResult,
    settings: Sequence[UnreadSetting],
) -> None:
    host = endpoint.host
    # The certificates may be those of its token service, or of a redirect.
    is_its_own = result["host"] in (None, names.split_port(host)[0].strip("[]"))
    can_take_ca = is_its_own and runtime.takes_ca_for(name, endpoint)
    ca = ca_on_node(runtime, result) if can_take_ca else None
    if ca:
        found.fields |= {"transport": "https", "ca_fingerprint": ca.certificate.fingerprint}
        reason = (
            f"The node has a CA that verifies {host}, "
            f"but not where {runtime.name} looks for that host and port."
        )
        place = f"{some_of(ca.paths, 3)}: {ca.certificate.subject}"
        found.causes.append(UnreadSetting(name, reason, place))
        return

    wishes = [written_for(runtime, setting) for setting in settings]
    if any(names.canonical(host) in wish.unverified for wish in wishes):
        found.fields["transport"] = "unverified"
    else:
        found.gets_through = False
        found.lacks_ca = True


def _has_client(found: FoundAccess, runtime: Runtime, name: str, host: str) -> bool:
    client = node_credentials.client_for(runtime, host)
    if client:
        reason = (
            f"The node has a client certificate for {host}, but not where {runtime.name} looks."
        )
        found.causes.append(UnreadSetting(name, reason, client.path))
    return client is not None


def _has_login(
    found: FoundAccess,
    runtime: Runtime,
    name: str,
    host: str,
    settings: Sequence[UnreadSetting],
    is_wanted: bool,
) -> bool:
    """A login that the server is not seen to want comes along only with its file's settings."""
    login = node_credentials.login_for(runtime, host)
    if not login:
        return False
    if not is_wanted and not any(setting.source == login.path for setting in settings):
        return False
    if login.host != names.canonical(host):
        if found.fields.get("transport") in ("http", "unverified"):
            return False  # anyone who can name an image may have chosen this port
        reason = (
            f"The node has a login under {login.host}. "
            f"It must be for the host that is contacted, {host}."
        )
    elif login.path.endswith("/.docker/config.json"):
        reason = f"root has a `docker login` for {host}, but pulls for pods do not use it."
    else:
        reason = f"The node has a login for {host}, but not where {runtime.name} looks."
    reason += " With the fix, it serves every pod on the node."
    found.causes.append(UnreadSetting(name, reason, login.path, is_login=True))
    return True
