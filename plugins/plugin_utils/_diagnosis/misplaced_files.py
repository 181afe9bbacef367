"""Files that name a failing registry or hold its CA, under a name or in a place where nothing reads them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._files import Json
from .._core import certificates
from .._features.ca_trust import audit as ca_trust_audit
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from .audits import audit_of


def settings(runtime: Runtime, name: str) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    if name in runtime.configured(files):
        return
    mention = re.compile(
        rf"(?im)^(?!.*no[_-]proxy)[^#\n]*(?<![\w.-]){re.escape(name)}(?![\w.-]|:\d)"
    )
    for path, proper in audit_of(runtime).lookalike_files(name):
        if path not in runtime.config_files(files) and mention.search(files.text_if_readable(path)):
            reason = (
                f"{path} names the registry, but {runtime.name} takes such settings from {proper}."
            )
            yield UnreadSetting(name, reason, path, (f"Move them to {proper}."))


def anchors(runtime: Runtime, name: str, result: Json) -> Iterator[UnreadSetting]:
    """A CA in the host's drop folder counts only once the bundle has been rebuilt."""
    issuers = {each.issuer for each in certificates.presented(result)}
    for certificate, path in ca_trust_audit.host_anchors(runtime.plan).items() if issuers else ():
        if certificate.subject in issuers:
            reason = (
                "The host has a CA of that issuer's name, which is not in force: the bundle was not rebuilt, "
                "the file does not end in .crt as Debian requires, or it is an older CA."
            )
            yield UnreadSetting(
                name,
                reason,
                path,
                ("Install the current CA with playbooks/fix_ca_trust.yml."),
            )
