"""CAs for one service alone: a directory of anchors, and a drop-in that points it there."""

from __future__ import annotations

import posixpath
import re
from collections import Counter

from ..._core.catalogue import Code
from ..._core.certificates import Certificate
from ..._core.findings import Refusal
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from .anchors import Anchors
from .host_layouts import Layout, find_layout
from .service import CERT_DIR, CERT_FILE, GO_DIRECTORIES, SERVICE_STORES, Service
from .subject_hash import subject_hash

_OUR_DIRECTORY = posixpath.dirname(SERVICE_STORES)
# What we make from the anchors, and keep beside them.
_DERIVED_NAME = re.compile(r"bundle\.pem|environment|[0-9a-f]{8}\.\d+")
_NEEDS_NO_ESCAPING = re.compile(r"[\w./:@+ -]+")
_HEADER = "# Written by nodemend, so that this service trusts more CAs than the host does.\n"


def usual_paths(name: str) -> list[str]:
    """Return what is worth reading at the first look, before the service's unit is known."""
    unit_files = [f"{root}/systemd/system/{name}" for root in ("/etc", "/lib", "/usr/lib")]
    drop_in_directories = [f"{path}.d" for path in unit_files]
    return [*unit_files, *drop_in_directories, f"{SERVICE_STORES}/{name}", _OUR_DIRECTORY]


def usual_environment(name: str) -> dict[str, str]:
    """Return what our drop-in sets on most layouts, if the service sets neither variable itself."""
    return {CERT_FILE: f"{SERVICE_STORES}/{name}/bundle.pem"}


class ServiceStore:
    def __init__(self, plan: Plan, service: Service) -> None:
        self._plan = plan
        self._directory = f"{SERVICE_STORES}/{service.name}"
        self._drop_in = service.our_drop_in
        self._service = service
        self.is_changed = False

    def anchors(self, files: Draft) -> Anchors:
        return Anchors(files, self._directory)

    def point_service_at_anchors(self) -> None:
        """Write the files that lead the service to its anchors, or remove them if none is left."""
        plan = self._plan
        files = plan.files
        layout = find_layout(plan)
        has_anchors = bool(self.anchors(files).paths())
        new_texts = self._derived_texts(layout) if has_anchors else {}

        old_paths = self._derived_paths()
        for path in sorted(old_paths):
            if path not in new_texts:
                files.delete(path)
        for path, text in new_texts.items():
            files.write(path, text)
        if not has_anchors and files.is_changed(self._drop_in):
            self._remove_empty_directories()

        anchor_paths = self.anchors(plan.before).paths() + self.anchors(files).paths()
        self.is_changed = files.is_changed(*anchor_paths, *old_paths, *new_texts)
        if has_anchors:
            self._require_drop_in_to_win()

        is_unread = files.is_changed(self._drop_in) or (has_anchors and self._is_not_loaded())
        if is_unread and plan.settings.activate:
            self._service.reload_unit()

    def _derived_paths(self) -> list[str]:
        """Return the paths of what an earlier run may have made from the anchors."""
        paths = []
        for name in self._plan.files.names(self._directory):
            if _DERIVED_NAME.fullmatch(name):
                paths.append(f"{self._directory}/{name}")
        return [*paths, self._drop_in]

    def _derived_texts(self, layout: Layout | None) -> dict[str, str]:
        """Return the files that lead the service to its anchors, by path."""
        declared = self._service.variables_without_our_drop_in()
        env = self._service.inherited_environment()
        for variable in declared.values():
            if variable.value:
                env[variable.name] = variable.value
        certificates = self.anchors(self._plan.files).certificates()

        # We replace one of Go's two sources of roots. The other must still have the public ones.
        sets_neither = CERT_FILE not in env and CERT_DIR not in env
        if sets_neither and layout and layout.has_hashed_directory:
            name = CERT_FILE
            value = f"{self._directory}/bundle.pem"
            texts = {value: "".join(certificate.pem for certificate in certificates)}
        else:
            name = CERT_DIR
            directories = [*_directories_to_keep(env), self._directory]
            value = ":".join(dict.fromkeys(directories))
            texts = self._hashed_texts(certificates)
        if not _NEEDS_NO_ESCAPING.fullmatch(value):
            raise self._cannot_add_to_variables()

        if name in declared and declared[name].in_env_file:
            # Any EnvironmentFile= beats every Environment=.
            env_file = f"{self._directory}/environment"
            texts[env_file] = f'{name}="{value}"\n'
            setting = f"EnvironmentFile={env_file}"
        else:
            setting = f'Environment="{name}={value}"'
        texts[self._drop_in] = f"{_HEADER}[Service]\n{setting}\n"
        return texts

    def _hashed_texts(self, certificates: list[Certificate]) -> dict[str, str]:
        # In a directory, OpenSSL reads only files that are named like this. Go reads any.
        texts = {}
        uses: Counter[str] = Counter()
        for certificate in certificates:
            name = subject_hash(certificate)
            texts[f"{self._directory}/{name}.{uses[name]}"] = certificate.pem
            uses[name] += 1
        return texts

    def _remove_empty_directories(self) -> None:
        files = self._plan.files
        drop_in_directory = posixpath.dirname(self._drop_in)
        for directory in (self._directory, SERVICE_STORES, _OUR_DIRECTORY, drop_in_directory):
            if not files.names(directory):
                files.delete_directory(directory)

    def _require_drop_in_to_win(self) -> None:
        env = self._service.environment(self._plan.files)
        if not any(self._directory in value for value in env.values()):
            raise self._cannot_add_to_variables()

    def _is_not_loaded(self) -> bool:
        """Tell whether systemd has loaded the unit without our drop-in."""
        loaded_files = self._service.loaded_files
        return bool(loaded_files) and self._drop_in not in loaded_files

    def _cannot_add_to_variables(self) -> Refusal:
        message = (
            f"{self._service.name} sets {CERT_FILE} or {CERT_DIR} "
            "in a way that a drop-in cannot add to."
        )
        fix = "Add the CA to the place that it names, or use the scope host."
        return Refusal(Code.TRUST_STORE, message, fix)


def _directories_to_keep(env: dict[str, str]) -> list[str]:
    """Return the directories that SSL_CERT_DIR must name besides ours."""
    if CERT_DIR in env:
        return env[CERT_DIR].split(":")
    if CERT_FILE in env:
        return list(GO_DIRECTORIES)
    return []  # the host's bundle has the public roots
