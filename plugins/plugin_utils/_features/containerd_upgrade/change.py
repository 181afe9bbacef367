"""The edits after which a later containerd does with its files what the running one does."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..._core import tables
from ..._core.findings import Refusal
from ..._core.tables import Key
from ..._core.upgrade_targets import Target
from ..._formats.text import is_utf8
from ..._formats.toml import toml_file
from ..._guards.other_registries import guard_other_registries
from ..._guards.running_images import guard_images
from ..._planning.daemon import Daemon
from ..._planning.draft import parsing
from ..._planning.plan import Plan
from ..._runtimes.containerd import hosts_reader, schema
from ..._runtimes.containerd.config import Config
from ..._runtimes.containerd.faults import files_disabling_cri
from ..._runtimes.containerd.hosts_file import path_in
from ..._runtimes.containerd.plugin_names import long_name
from ..._runtimes.containerd.schema import FIRST_WITH_HOSTS, RUNC_V2
from . import pulls, sandboxes
from .breaks import breaks_in_files, containerd_of
from .comparison import Comparison
from .long_names import declare_schema_2
from .sandboxes import HANDLERS
from .start import PLUGINS_GONE_IN_2, is_newly_needed

_OPTIONS_OF_THE_OLD_SHIM = {"runtime_engine": "BinaryName", "runtime_root": "Root"}


class Preparation:
    """Each step looks at the files as the one before has left them, and edits only if it must."""

    def __init__(self, plan: Plan, daemon: Daemon, target: Target) -> None:
        self._plan = plan
        self._target = target
        self._runtime = containerd_of(plan, daemon)

    def edit(self) -> None:
        if self._runtime.daemon not in self._plan.chosen:
            self._plan.chosen.append(self._runtime.daemon)
        self._encode_anew(*self._runtime.config_files(self._plan.files))
        self._drop_required_plugins()
        self._keep_schema()
        if files_disabling_cri(self._both().now.config):
            return
        self._enable_needed_plugins()
        self._keep_snapshotter()
        self._remove_harmful_leftovers()
        self._replace_retired_shims()
        self._rewrite_hosts_files()
        self._migrate_legacy_tables()
        self._keep_local_pulls()
        self._keep_pause_image()

    def verify(self) -> None:
        guard_other_registries(self._runtime)
        guard_images(self._runtime)

    def _both(self) -> Comparison:
        return Comparison(self._runtime, self._plan.files, self._target)

    def _set(self, config: Config, key: Key, value: object) -> None:
        self._runtime.requested.add(key)
        if value is None:
            config.remove(key)
        else:
            config.set(key, value)

    # Its start

    def _encode_anew(self, *paths: str) -> None:
        """The parser of 2.0 takes neither a byte-order mark nor Latin-1 in a comment."""
        files = self._plan.files
        for path in paths if self._target.version >= (2,) else ():
            old = files.lenient_text(path) or ""
            new = old if is_utf8(old) else old.encode(errors="surrogateescape").decode("latin-1")
            with parsing(path):
                is_same = new == old or toml_file.load(new) == toml_file.load(old)
            if is_same and (new != old or files.has_byte_order_mark(path)):
                files.write(path, new, keeps_mark=False)

    def _drop_required_plugins(self) -> None:
        config = self._both().now.config
        for document in config.documents.values() if self._target.version >= (2,) else ():
            if "required_plugins" in document:
                document["required_plugins"] = [
                    plugin
                    for plugin in document["required_plugins"]
                    if long_name(str(plugin)) not in PLUGINS_GONE_IN_2
                ]
        config.save()

    def _enable_needed_plugins(self) -> None:
        both = self._both()
        for document in both.now.config.documents.values():
            disabled = document.get("disabled_plugins", [])
            disabled[:] = [plugin for plugin in disabled if not is_newly_needed(both, plugin)]
        both.now.config.save()

    def _keep_schema(self) -> None:
        both = self._both()
        config = both.now.config
        if not (1, 3) <= config.binary < (2,) or config.declared() == 2:
            return
        is_too_new = config.declared() > (schema.newest_accepted(self._target.version) or 99)
        if is_too_new or both.lost():
            declare_schema_2(self._runtime)

    # Its pods

    def _keep_snapshotter(self) -> None:
        """containerd 2 takes it from an old table only if a `runtimes` table is beside it."""
        both = self._both()
        config = both.now.config
        lost = [schema.cri_key(leaf) or () for _path, leaf in both.lost()]
        if any(map(schema.is_migrated_with_runtimes, lost)) and not sandboxes.handlers_of(config):
            self._set(config, (*HANDLERS, "runc", "runtime_type"), RUNC_V2)
            config.save()

    def _remove_harmful_leftovers(self) -> None:
        """Remove the settings that nothing reads now, where waking them would break something."""
        both = self._both()
        woken = both.woken()
        if not woken:
            return
        harmful = tables.KeySet()
        for each in (*breaks_in_files(both), *pulls.pull_breaks(both)):
            for key in each.keys if each.effect != "differs" else ():
                harmful.add(key)
        config = both.now.config
        for path, leaf in woken:
            if harmful.overlaps(schema.cri_key(leaf) or ()):
                _discard_with_empty_tables(config.documents[path], leaf)
        config.save()

    def _replace_retired_shims(self) -> None:
        config = self._both().now.config
        for name in sandboxes.retired_handlers(config) if self._target.version >= (2,) else ():
            handler = (*HANDLERS, name)
            for old, new in _OPTIONS_OF_THE_OLD_SHIM.items():
                if value := config.get((*handler, old)):
                    self._set(config, (*handler, "options", new), value)
                    self._set(config, (*handler, old), None)
            if config.get(("systemd_cgroup",)):
                self._set(config, (*handler, "options", "SystemdCgroup"), value=True)
            self._set(config, (*handler, "runtime_type"), RUNC_V2)
        if self._runtime.requested.overlaps(HANDLERS) and config.get(("systemd_cgroup",)):
            self._set(config, ("systemd_cgroup",), None)
        config.save()

    def _keep_pause_image(self) -> None:
        both = self._both()
        if not pulls.loses_pause_image(both):
            return
        image = pulls.pause_image_of(both.now)
        if both.reaches_2 and both.now.config.declared() != 2:
            declare_schema_2(self._runtime)
        self._runtime.set_sandbox_image(image)

    # Its pulls

    def _rewrite_hosts_files(self) -> None:
        both = self._both()
        found = [both.now.hosts.directory(name) for name in pulls.narrowed_registries(both)]
        for directory in dict.fromkeys(filter(None, found)):
            with suppress(Refusal):  # the finding stays, with its steps
                self._encode_anew(path_in(directory))
                self._give_hosts_headers(directory)

    def _give_hosts_headers(self, directory: str) -> None:
        files, version = self._plan.files, self._target.version
        file = hosts_reader.read(files, directory, version)
        dropped = hosts_reader.hosts_to_revive(files, directory, version)
        if dropped:
            replace(file, hosts=[host for host in file.hosts if host.url not in dropped]).save(
                files
            )
            file.save(files)

    def _migrate_legacy_tables(self) -> None:
        both = self._both()
        if both.now.config.binary < FIRST_WITH_HOSTS or not both.now.legacy.is_in_use:
            return
        if both.then.has_conflict or pulls.narrowed_registries(both):
            self._runtime.migrate()

    def _keep_local_pulls(self) -> None:
        both = self._both()
        loses_hosts = both.then.list_is_ignored and pulls.narrowed_registries(both)
        is_gone = sandboxes.snapshotter_of(both.then.config) == "aufs"
        if not (loses_hosts or (sandboxes.cannot_unpack(both) and not is_gone)):
            return
        # Older versions pass over this table, or this key in it.
        config = both.now.config
        self._runtime.requested.add(schema.LOCAL_PULL)
        tables.put(config.root, schema.spell(3, schema.LOCAL_PULL), value=True)
        config.save()


def _discard_with_empty_tables(document: dict[str, object], leaf: Key) -> None:
    """An empty table for a mirror or a handler still counts as one."""
    tables.discard(document, leaf)
    for length in range(len(leaf) - 1, 1, -1):
        if tables.get(document, leaf[:length]) == {}:
            tables.discard(document, leaf[:length])
