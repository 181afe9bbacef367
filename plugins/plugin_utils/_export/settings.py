"""The variables besides the registries that decide a node's pulls."""

from __future__ import annotations

from .._core import names
from .._core.proxy_settings import URL_NAMES
from .._core.proxy_urls import DEFAULT_PORTS, ProxyUrl, is_readable
from .._core.wording import some_of
from .._features.ca_trust.anchors import digest_of
from .._features.ca_trust.audit import host_anchors
from .._features.ca_trust.host_layouts import trusted_by_host
from .._features.runtime_proxy.cluster import Cluster
from .._features.runtime_proxy.options import is_valid_entry
from .._features.runtime_proxy.sources import source_of
from .._planning.plan import Plan
from .._runtimes.interface.runtime import Runtime
from .omissions import inexpressible, not_in_force
from .state import PemFile, Secret, Variables, slug


def pause_image(runtime: Runtime) -> str | None:
    """Return the one that someone chose. A version's own would be wrong for another version."""
    if runtime.why_no_sandbox_image():
        return None
    name = runtime.running_sandbox_image() or runtime.sandbox_image(runtime.plan.before)
    image = names.valid_image(name)
    if image is None:
        if name:
            runtime.plan.add(inexpressible("a pause image whose name is not valid"))
        return None
    default = runtime.default_sandbox_image()
    if names.is_same_image(name, default) if default else names.is_upstream_pause_image(image):
        return None
    return str(image)


def runtime_proxy(runtime: Runtime) -> Variables | None:
    plan = runtime.plan
    in_force = source_of(runtime).current()
    proxy: Variables = {}
    for name in sorted(URL_NAMES):
        url = ProxyUrl.parse(in_force[name]) if is_readable(in_force[name]) else None
        if url and url.scheme in DEFAULT_PORTS:
            proxy[name.removesuffix("_PROXY").lower()] = _with_secret_login(url)
        elif in_force[name]:
            plan.add(
                not_in_force(f"{name}, which is not a proxy's URL as {runtime.name} reads one.")
            )
    if not proxy:
        return None

    invalid = [entry for entry in in_force.entries if not is_valid_entry(entry)]
    if invalid:
        shown = [entry for entry in invalid if "@" not in entry]
        plan.add(not_in_force("entries of NO_PROXY that match nothing.", some_of(shown)))
    # A node that gets the proxy gets its own name and addresses with it.
    entries = set(in_force.entries) - {*invalid, *Cluster(plan).own_hosts()}
    if entries:
        proxy["no_proxy"] = sorted(entries)
    return proxy | {"only_if_different": True}


def _with_secret_login(url: ProxyUrl) -> str | Secret:
    if not url.login:
        return url.with_login
    before, separator, after = url.public.with_login.partition("://")
    purpose = f"The login for the proxy {url.server}, as USER:PASSWORD"
    stem = f"proxy_{slug(url.host)}"
    return Secret(purpose, stem, url.login, before=before + separator, after=f"@{after}")


def trusted_cas(plan: Plan, runtimes: list[Runtime]) -> list[Variables]:
    """Return the CAs that were added to the host. A runtime reads those only as it starts."""
    trusted = trusted_by_host(plan)
    units = [runtime.daemon.id for runtime in runtimes if runtime.daemon.unit]
    files = []
    for certificate, path in host_anchors(plan).items():
        if digest_of(certificate) in trusted:
            files.append(PemFile.of(certificate))
        else:
            plan.add(not_in_force("a CA that the host's bundle lacks.", path))
    services = [{"service": unit} for unit in units] or [{}]
    files.sort(key=lambda file: file.stem)
    return [{"ca": file, **service} for file in files for service in services]
