"""The request for any key of containerd's configuration."""

from __future__ import annotations

from typing import Any

from ...module_utils import _limits as limits
from .._core import tables
from .._core.catalogue import Code
from .._core.findings import BadInput, NotApplicable, Refusal, require_within
from .._core.secrets import is_secret_key
from .._core.tables import Key
from .._core.wording import some_of
from .._formats.text import FormatError
from .._formats.toml import toml_file
from .._guards.running_images import guard_images
from .._planning.plan import Plan
from .._planning.requests import Change
from .._runtimes.containerd import schema
from .._runtimes.containerd.config import Config
from .._runtimes.containerd.faults import files_disabling_cri, require_startable
from .._runtimes.containerd.planner import Containerd
from .._runtimes.containerd.plugin_names import long_name, server_place
from .._runtimes.containerd.reading import Reading
from .._runtimes.selection import chosen_runtimes, select

_KEY_FORM = (
    'Write it as config.toml does, such as plugins."io.containerd.grpc.v1.cri".sandbox_image.'
)
_FLAGS_THAT_WIN: dict[Key, tuple[str, ...]] = {
    ("root",): ("root",),
    ("state",): ("state",),
    ("grpc", "address"): ("address", "a"),
    ("plugins", "io.containerd.server.v1.grpc", "address"): ("address", "a"),
    ("debug", "level"): ("log-level", "l"),
}


def containerds(plan: Plan, only_in_use: bool = True) -> list[Containerd]:
    """Return the runtimes that have a config.toml of their own, and refuse a node with none.

    `only_in_use` leaves out one that is merely installed, or merely Docker's back end.
    """
    selected = select(plan) if only_in_use else select(plan, "containerd", even_as_back_end=True)
    runtimes = [runtime for runtime in selected if isinstance(runtime, Containerd)]
    if not runtimes:
        message = "This node's runtime has no containerd config.toml that keeps an edit."
        fix = "k3s and RKE2 generate theirs from a template of their own."
        raise NotApplicable(Code.NO_RUNTIME, message, fix)
    return runtimes


class ContainerdConfig(Change):
    """The top-level keys of `settings` may be dotted. None removes a key, as `absent` does."""

    def __init__(self, settings: dict[str, Any], absent: list[str]) -> None:
        self._wanted = _by_path(settings)
        for key in absent:
            self._wanted[_parse_key(key)] = None
        for path, value in self._wanted.items():
            _validate(path, value)

    def edit(self, plan: Plan) -> None:
        plan.given.append(self._wanted)
        for runtime in containerds(plan, only_in_use=self.optional):
            config = Reading(plan.files, runtime.layout).config
            for path, value in self._wanted.items():
                self._edit_setting(runtime, config, path, value)
            for path, value in self._wanted.items():
                if value is not None:
                    _require_no_flag(runtime, path, value)
                    _require_enabled_plugin(config, path)
            config.save()
            require_startable(plan.files, runtime.read(plan.files).config)

    def verify(self, plan: Plan) -> None:
        for runtime in chosen_runtimes(plan):
            guard_images(runtime)
            if isinstance(runtime, Containerd):
                _have_confirmed(runtime)

    def _edit_setting(self, runtime: Containerd, config: Config, path: Key, value: Any) -> None:
        key = schema.cri_key(path)
        if key:
            self._edit_cri_setting(config, key, value)
            places = [path]
        elif value is None:
            places = [path, server_place(config.binary, path) or path]
            for place in places:
                config.remove_other(place)
        else:
            places = [config.place_for_other(path)]
            config.set_other(places[0], value)
        for place in places:
            runtime.requested.add(key or place)
        runtime.to_confirm += [schema.canonical(place) for place in places]

    def _edit_cri_setting(self, config: Config, key: Key, value: Any) -> None:
        if value is None:
            config.remove(key)
            return
        if files_disabling_cri(config) and not self._may_enable_cri:
            message = (
                f"CRI is disabled in this containerd, so {tables.dotted(key)} would have no effect."
            )
            fix = "Set disabled_plugins too, or leave this node out."
            raise Refusal(Code.CRI_NOT_LOADED, message, fix)
        current = config.get(key)
        if current != value or type(current) is not type(value):  # to Python, 1 equals True
            config.set(key, value, secret=is_secret_key(key[-1]))

    @property
    def _may_enable_cri(self) -> bool:
        # Wanted state is for a containerd in use, whose CRI the same plan's registries switch on.
        return self.optional or ("disabled_plugins",) in self._wanted


def _require_no_flag(runtime: Containerd, path: Key, value: Any) -> None:
    flags = runtime.start_flags(runtime.plan.files)
    for flag in _FLAGS_THAT_WIN.get(path, ()):
        if flags.get(flag) not in (None, value):
            message = f"containerd starts with --{flag}, which beats {tables.dotted(path)}."
            fix = "Change the flag instead: in its unit, or with microk8s_args."
            raise Refusal(Code.IGNORED_CONFIG, message, fix)


def _require_enabled_plugin(config: Config, path: Key) -> None:
    if path[0] != "plugins" or schema.cri_key(path):
        return
    for document in config.documents.values():
        disabled = [long_name(str(plugin)) for plugin in document.get("disabled_plugins", ())]
        if long_name(path[1]) in disabled:
            message = f"{path[1]} is disabled, so {tables.dotted(path)} would have no effect."
            raise Refusal(Code.IGNORED_CONFIG, message, "Take it out of disabled_plugins too.")


def _have_confirmed(runtime: Containerd) -> None:
    """Say what containerd cannot confirm. After an edit, the restart checks the rest."""
    plan = runtime.plan
    unconfirmed = runtime.dump.unconfirmed if runtime.can_dump else runtime.dump.names
    is_edited = plan.files.is_changed(*runtime.config_files(plan.files))
    if unconfirmed and is_edited:
        message = "containerd does not report whether these settings are known and in force."
        fix = "Check their spelling, and their effect on a new pod."
        plan.warn(Code.NOT_PROVEN, message, fix, some_of(unconfirmed))
    if not is_edited and runtime.dump.names and plan.settings.prove and runtime.is_usable:
        plan.work.preflight += runtime.validations()


def _by_path(settings: dict[str, Any]) -> dict[Key, Any]:
    """Return each single value by its whole path, however the keys were dotted or nested."""
    nested = []
    for key, value in settings.items():
        one_setting: dict[str, Any] = {}
        tables.put(one_setting, _parse_key(key), value)
        nested.append(one_setting)
    return dict(tables.leaves(tables.merged(*nested)))


def _validate(path: Key, value: Any) -> None:
    if value is not None and len(path) < 3 and path[0] == "plugins":
        raise BadInput(f"{tables.dotted(path)} must be a mapping of settings.", _KEY_FORM)
    if isinstance(value, list) and _holds_null(value):
        message = f"The list for {tables.dotted(path)} has an empty item."
        raise BadInput(message, "Remove that item.")


def _holds_null(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_null(item) for item in value.values())
    if isinstance(value, list):
        return any(_holds_null(item) for item in value)
    return value is None


def _parse_key(key: object) -> Key:
    try:
        path = toml_file.parse_key(str(key))
    except FormatError:
        raise BadInput(f"{str(key)[:80]!r} is not a TOML key.", _KEY_FORM) from None
    require_within(limits.NESTING, len(path), f"The key {str(key)[:80]!r}", _KEY_FORM)
    if path[:3] == ("plugins", "io", "containerd"):
        raise BadInput(f"The plugin's name in {key} needs quotes, since it has dots.", _KEY_FORM)
    return path
