"""Writing wanted registries into registries.yaml."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core import names
from ..._core.registry import Registry, by_host
from ..._formats.yaml import yaml_file
from ..interface.runtime import Runtime
from . import schema
from .configs_editor import ConfigsEditor
from .mirrors_editor import MirrorsEditor
from .options import Options
from .registries_file import RegistriesFile
from .sharing import guard_sharing


def edit_registries(runtime: Runtime, options: Options, registries: Sequence[Registry]) -> None:
    files = runtime.plan.files
    file = RegistriesFile(files, options)
    configs = ConfigsEditor(runtime, options, file)

    present: list[Registry] = []
    for registry in registries:
        if registry.absent:
            _remove_entries(file, registry.name)
            configs.drop_certificates(names.api_host(registry.name))
        else:
            present.append(registry)
    # "*" goes first, since the others may inherit its mirrors.
    present.sort(key=lambda registry: registry.name != names.EVERY_OTHER)

    # It notes how each registry is routed now, which a new entry in `configs` would change.
    mirrors = MirrorsEditor(runtime, options, file, present)
    for host, access in by_host(present).items():
        configs.set_access(host, access)
    configs.delete_unused_files()
    for registry in present:
        mirrors.set_route(registry)

    guard_sharing(runtime.plan, options, file)
    files.save(file.path, yaml_file, file.data, secret=configs.has_written_login)


def _remove_entries(file: RegistriesFile, name: str) -> None:
    for spelling in names.spellings(name):
        for section in schema.SECTIONS:
            file.discard((section, spelling))
