"""The planner for Docker Engine and Mirantis Container Runtime."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ....module_utils._files import Json, pack
from ....module_utils._probe_rules import network_variables
from ..._core import names, tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Login, Registry
from ..._core.route import Endpoint, Route, own_url
from ..._formats import json_file
from ..._formats.text import BOM
from ..._planning import services
from ..._planning.draft import Draft
from ..._planning.kubelet import socket_path
from ..._planning.restart_wishes import Action
from ..._planning.units.disruptions import UnreadSettings
from ..interface.engine import Engine
from ..interface.runtime import Runtime
from ..shared import certs_directory, insecure_ranges
from ..shared.logins import LoginFiles
from . import daemon_json
from .daemon_json import INSECURE, MIRRORS, RELOADABLE
from .registries import set_registries
from .sandbox import Shim, find_shim
from .verification import guard_docker_hub

_SNAP_UNIT = "snap.docker.dockerd.service"
_SNAP_DATA = "/var/snap/docker/current"
# A reload takes these up too. Of them, `docker info` shows only the default runtime.
_ALSO_RELOADED = re.compile(
    r"default-(runtime|shm-size|ipc-mode)|runtimes|max-(concurrent-\w+|download-attempts)|shutdown-timeout|features"
    r"|authorization-plugins|allow-nondistributable-artifacts|cluster-.*|network-diagnostic-port"
)
_STORAGE_KEYS = (
    "data-root",
    "exec-root",
    "storage-driver",
    "userns-remap",
    "containerd",
    "containerd-namespace",
)
_IMAGE_STORE = ("features", "containerd-snapshotter")
_REPORTED_DEFAULTS = {
    "log-driver": "json-file",
    "data-root": "/var/lib/docker",
    "default-runtime": "runc",
}


class Docker(Runtime):
    name = "docker"
    engine = Engine("docker", keeps_logins=False, has_shim=True)
    refresh = "reload"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.requested: set[str] = set()  # keys of daemon.json that the request sets or removes
        self.requested_flags = {
            *daemon_json.flags_for(INSECURE),
            *daemon_json.flags_for(MIRRORS),
        }  # it reports these

    @cached_property
    def config_path(self) -> str:
        if self.daemon.id == _SNAP_UNIT:
            return f"{_SNAP_DATA}/config/daemon.json"
        named = services.current_flags(self.plan.before, self.daemon).get("config-file")
        cwd = self.daemon.working_directory
        return posixpath.normpath(posixpath.join(cwd, named or "/etc/docker/daemon.json"))

    @property
    def certs_root(self) -> str:
        return f"{_SNAP_DATA if self.daemon.id == _SNAP_UNIT else ''}/etc/docker/certs.d"

    @property
    def socket(self) -> str:
        if self.daemon.process:
            return super().socket
        sockets = [
            each
            for each in self.effective(self.plan.before, "hosts") or ()
            if each.startswith("unix:///")
        ]
        return socket_path(sockets[0]) if sockets else super().socket

    @property
    def logins(self) -> LoginFiles:
        """dockerd keeps none. With no kubelet, root's `docker pull` is who sends them."""
        return self.kubelet_logins or LoginFiles(["/root/.docker/config.json"])

    @property
    def network_environment(self) -> dict[str, str]:
        """From 23 on, `proxies` in daemon.json beats the environment."""
        proxies = self.settings(self.plan.files).get("proxies") if self.version >= (23,) else None
        written = proxies.items() if isinstance(proxies, dict) else ()
        variables = {key.upper().replace("-", "_"): str(value) for key, value in written if value}
        return network_variables(super().network_environment | variables)

    def settings(self, files: Draft) -> dict[str, Any]:
        return files.remember(("docker", self.daemon.id), lambda: self._load(files))

    def _load(self, files: Draft) -> dict[str, Any]:
        settings = files.load(self.config_path, json_file, Code.DOCKER_CONFIG)
        if (files.content(self.config_path) or b"").startswith(BOM) and self.version < (23,):
            message = f"{self.config_path}, line 1: it starts with a byte-order mark, which this Docker cannot read."
            raise Refusal(
                Code.DOCKER_CONFIG,
                message,
                "The file was left alone. Save it as plain UTF-8, then run again.",
            )
        daemon_json.require_lists(self.config_path, settings)
        return settings

    def effective(self, files: Draft, key: str) -> Any:
        """A setting at the next start, whether it comes from a flag or from the file."""
        from_flags = daemon_json.flag_values(services.next_flags(files, self.daemon), key)
        value = self.settings(files).get(key)
        if key in daemon_json.LISTS:
            return [*from_flags, *(str(each) for each in value or () if each not in from_flags)]
        if from_flags and isinstance(RELOADABLE.get(key), bool):
            return from_flags[-1] != "false"
        return from_flags[-1] if from_flags else value

    def set_list(self, key: str, entries: list[str]) -> None:
        """Where the unit passes this setting as a flag, the flag is edited: a key beside it would stop dockerd."""
        files = self.plan.files
        settings = files.load(self.config_path, json_file, Code.DOCKER_CONFIG)
        flags = services.next_flags(files, self.daemon)
        if daemon_json.flag_values(flags, key):
            flag = daemon_json.flags_for(key)[0]
            wanted, absent = ({flag: entries}, []) if entries else ({}, [flag])
            self.needs_daemon_reload |= services.edit_flags(files, self.daemon, wanted, absent)
            settings.pop(key, None)
        elif entries or key in settings:
            # The empty list stays: on a reload, a key that is merely gone keeps its old value.
            settings[key] = entries
        files.save(self.config_path, json_file, settings)

    def config_files(self, files: Draft) -> list[str]:
        return [self.config_path]

    def configured(self, files: Draft) -> set[str]:
        insecure = [
            each
            for each in daemon_json.normalised(INSECURE, self.effective(files, INSECURE))
            if "/" not in each
        ]
        hub = [names.DOCKER_HUB] if self.effective(files, MIRRORS) else []
        directories = [
            each
            for each in files.names(self.certs_root)
            if files.is_directory(f"{self.certs_root}/{each}")
        ]
        return {*insecure, *hub, *map(names.canonical, directories), *self.logins.registries(files)}

    def insecure_entry(self, files: Draft, host: str) -> str | None:
        """The entry that makes a host insecure: its name, or a range that holds its address."""
        entries = files.remember(
            ("insecure", self.daemon.id),
            lambda: daemon_json.normalised(INSECURE, self.effective(files, INSECURE)),
        )
        address = names.address_of(host)
        ranges = (
            [each for each in entries if address in (insecure_ranges.network(each) or ())]
            if address
            else []
        )
        return (
            host
            if host in entries
            else "loopback"
            if names.is_loopback(host)
            else next(iter(ranges), None)
        )

    def route(self, files: Draft, name: str) -> Route:
        if name == names.EVERY_OTHER:
            return ()
        mirrors = (
            daemon_json.normalised(MIRRORS, self.effective(files, MIRRORS))
            if name == names.DOCKER_HUB
            else []
        )
        urls = [*(f"{mirror}/v2" for mirror in mirrors), own_url(name)]
        return tuple(self._endpoint(files, name, url) for url in urls)

    def _endpoint(self, files: Draft, name: str, url: str) -> Endpoint:
        host = names.host_of(url)
        is_own = url == own_url(name)
        login = self.logins.get(files, name) if is_own else None
        if url.startswith("http://") or self.insecure_entry(files, host):
            return Endpoint(url, verify=url.startswith("http://"), then_http=is_own, login=login)
        ca, client = certs_directory.read(files, f"{self.certs_root}/{host}")
        return Endpoint(url, ca=ca, client=client, login=login)

    def pull_login(self, files: Draft, name: str) -> Login | None:
        return self.logins.get(files, name)

    def set_registries(self, registries: Sequence[Registry]) -> None:
        set_registries(self, registries)
        if self.shim:
            self.shim.follow(registries)

    @cached_property
    def shim(self) -> Shim | None:
        return find_shim(self)

    def why_no_sandbox_image(self) -> str | None:
        if self.shim:
            return None
        return (
            "This node's Docker serves neither a kubelet nor cri-dockerd, so it has no pause image."
        )

    def running_sandbox_image(self) -> str | None:
        return self.shim.running_image if self.shim else None

    def _recognises(self, spelling: str, image: names.Image) -> bool:
        return not image.digest and not spelling.startswith("docker.io/")

    def advice_on_spelling(self) -> str:
        return (
            "Keep it pullable by the node itself, "
            "or name it by a tag alone, in a registry of your own."
        )

    def sandbox_image(self, files: Draft) -> str | None:
        return self.shim.image(files) if self.shim else None

    def set_sandbox_image(self, image: str) -> None:
        if not self.shim:
            raise self.unsupported(
                "have a pause image with no kubelet or cri-dockerd", "Install one first."
            )
        self.shim.set_image(image)

    def sandbox_route(self, files: Draft, name: str) -> Route:
        login = self.shim.logins.get(files, name) if self.shim else None
        return tuple(
            replace(each, login=login) if each.serves(name) else each
            for each in self.route(files, name)
        )

    def store_sandbox_login(self, name: str, login: Login) -> None:
        if self.shim:
            self.shim.logins.store(self.plan.files, name, login)

    def cgroup_driver(self, files: Draft) -> str | None:
        """Its default depends on the host, so only what it reports or is told is known."""
        options = self.effective(files, "exec-opts")
        is_as_running = options == self.effective(self.plan.before, "exec-opts")
        known = self._live if is_as_running else daemon_json.reported({"exec-opts": options})
        driver: str | None = known.get("exec-opts")
        return driver

    @property
    def pins_sandbox_image(self) -> bool:
        return bool(self.shim and self.shim.pins_image)

    def ask_for_activation(self) -> None:
        guard_docker_hub(self)
        super().ask_for_activation()
        if self.must_serve and self.shim:
            self.shim.ask_for_activation()

    def describe(self, files: Draft) -> Json:
        return {
            "live_restore": self._live.get("live-restore"),
            "logins_file": self.logins.in_force(files),
        }

    @property
    def _live(self) -> Json:
        return dict(self.daemon.reported_config)

    def _expected(self, files: Draft) -> Json:
        """What `docker info` shows once these files are in force."""
        values = {key: self.effective(files, key) for key in RELOADABLE}
        return {
            key: daemon_json.normalised(key, value or RELOADABLE[key])
            for key, value in values.items()
        }

    def _changed_keys(self) -> set[str]:
        before, after = self.settings(self.plan.before), self.settings(self.plan.files)
        return (before.keys() ^ after.keys()) | {
            key for key in before if before[key] != after.get(key)
        }

    def _keys_in_play(self) -> list[str]:
        """The reloadable keys that this plan answers for. The daemon keeps whatever it has for the others."""
        return [
            key
            for key in RELOADABLE
            if key in (INSECURE, MIRRORS, *self.requested, *self._changed_keys())
        ]

    @property
    def reads_request_only_at_start(self) -> bool:
        return bool(self.requested - RELOADABLE.keys())

    def required_action(self) -> Action | None:
        after, changed = self.settings(self.plan.files), self._changed_keys()
        old_flags, new_flags = (
            services.next_flags(files, self.daemon) for files in (self.plan.before, self.plan.files)
        )
        flags_changed = old_flags.words != new_flags.words
        stale = [
            key
            for key, entries in self._live_differences().items()
            if self._is_requested(key, entries)
        ]
        if not (
            changed
            or flags_changed
            or stale
            or self.is_stale
            or (self.must_serve and not self.daemon.is_ready)
        ):
            return None
        self._require_startable(after)
        running_flags = services.current_flags(self.plan.before, self.daemon)
        # A reload is refused while the running daemon has a flag for any key in the file.
        can_reload = {*changed, *stale} <= RELOADABLE.keys() and not daemon_json.conflicts(
            after, running_flags
        )
        needs_flags = flags_changed or any(daemon_json.flag_values(new_flags, key) for key in stale)
        return "reload" if can_reload and not needs_flags and self.daemon.is_ready else "restart"

    def _require_startable(self, settings: dict[str, Any]) -> None:
        daemon_json.require_valid(self.config_path, settings)
        if clashing := daemon_json.conflicts(
            settings, services.next_flags(self.plan.files, self.daemon)
        ):
            message = f"Docker would not start: {', '.join(clashing)} is both in {self.config_path} and a flag of its unit."
            raise Refusal(
                Code.DOCKER_CONFIG,
                message,
                f"Keep it in one place; `systemctl cat {self.daemon.id}` shows the flags.",
            )

    def validations(self) -> list[Json]:
        if (
            self.version < (23,)
            or not self.daemon.binary
            or self.plan.files.content(self.config_path) is None
        ):
            return []
        argv = [self.daemon.binary, "--validate", "--config-file", self.config_path]
        return [
            {
                "type": "command",
                "argv": argv,
                "code": Code.DOCKER_CONFIG,
                "message": "Docker rejects the configuration.",
            }
        ]

    def _live_differences(self) -> dict[str, list[str]]:
        """Keys whose value in the running daemon is not the files', with the list entries that differ."""
        if not self.daemon.is_ready:
            return {}
        is_edited = self.files_newer_than_daemon("touched")
        stated = daemon_json.reported(self.settings(self.plan.before)) if is_edited else {}
        return {
            key: sorted(set(value) ^ set(self._live[key])) if isinstance(value, list) else []
            for key, value in {**stated, **self._expected(self.plan.before)}.items()
            if self._live.get(key, value) != value
        }

    def _is_requested(self, key: str, entries: list[str]) -> bool:
        if key == MIRRORS and names.DOCKER_HUB in self.named:
            return True
        return key in self.requested or (key == INSECURE and bool(self.named & set(entries)))

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        stated = self.settings(self.plan.before)
        settings = []
        registries: set[str] = set()
        for key, entries in self._live_differences().items():
            others = [entry for entry in entries if entry not in self.named]
            is_requested = key in self.requested or (
                key == MIRRORS and self._is_requested(key, entries)
            )
            # A reload leaves alone a key that the file lacks, but for the two lists, which we clear.
            is_reloaded = key in (INSECURE, MIRRORS) or (key in stated and _is_reloaded(key))
            if is_requested or (entries and not others) or (action == "reload" and not is_reloaded):
                continue
            settings.append(f"{key} ({', '.join(others)})" if others else key)
            registries.update(map(names.host_of, others))
        return (
            [UnreadSettings(self.daemon.id, tuple(settings), frozenset(registries), action)]
            if settings
            else []
        )

    def config_directories(self) -> list[str]:
        return (
            [posixpath.dirname(self.config_path)]
            if self.plan.before.content(self.config_path) is None
            else []
        )

    def reports_on(self, path: str, action: Action) -> bool:
        if not self.daemon.is_ready:
            return False
        stated = self.settings(self.plan.before)
        unreported = (
            stated.keys() - RELOADABLE.keys() - daemon_json.reported(stated).keys() - self.requested
        )
        if action == "reload":
            return not any(map(_is_reloaded, unreported))
        flags = services.current_flags(self.plan.before, self.daemon)
        for key, default in _REPORTED_DEFAULTS.items():
            is_given = key in stated or key in self.requested or daemon_json.flag_values(flags, key)
            if not is_given and self._live.get(key, default) != default:
                return False
        return not unreported

    @property
    def is_slow(self) -> bool:
        """Unlike containerd, a Docker that runs has no state in which it is known not to serve."""
        return bool(self.daemon.process) and not self.daemon.is_ready

    @property
    def stops_its_containers(self) -> bool:
        return not (
            self._live.get("live-restore") and self.effective(self.plan.files, "live-restore")
        )

    def moved_storage(self) -> list[str]:
        """Even `live-restore` does not carry containers over these."""
        before, after = self.settings(self.plan.before), self.settings(self.plan.files)
        changed = [key for key in _STORAGE_KEYS if before.get(key) != after.get(key)]
        moved = [
            key
            for key in changed
            if after.get(key, _REPORTED_DEFAULTS.get(key)) != self._live.get(key, "")
        ]
        old_store, new_store = (tables.get(settings, _IMAGE_STORE) for settings in (before, after))
        if old_store != new_store and bool(new_store) != bool(
            self.daemon.live.get("containerd_store")
        ):
            moved.append("image store")
        return moved

    def health(self, files: Draft, action: Action) -> list[Json]:
        keys = self._keys_in_play()
        config = {key: value for key, value in self._expected(files).items() if key in keys}
        return [{"type": "docker", "socket": self.socket, "config": config}, *self.kubelet_health()]

    def reload_through(self, files: Draft) -> Json | None:
        is_forward = files is self.plan.files
        return self._clearing(files, self._live if is_forward else self._expected(self.plan.files))

    def _clearing(self, files: Draft, in_memory: Json) -> Json | None:
        """The file with an explicit empty value for each key that it lacks and that the daemon would keep."""
        settings = self.settings(files)
        flags = services.current_flags(self.plan.before, self.daemon)
        cleared = {
            key: RELOADABLE[key]
            for key in self._keys_in_play()
            if settings.get(key) is None
            and in_memory.get(key)
            and not daemon_json.flag_values(flags, key)
        }
        content = json.dumps({**settings, **cleared}, indent=2).encode()
        return {"path": self.config_path, "content": pack(content)} if cleared else None


def _is_reloaded(key: str) -> bool:
    return key in RELOADABLE or bool(_ALSO_RELOADED.fullmatch(key))
