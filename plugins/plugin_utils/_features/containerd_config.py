"""The request for any key of containerd's configuration."""

from __future__ import annotations

from typing import Any

from .._core import tables
from .._core.catalogue import Code
from .._core.findings import BadInput, NotApplicable, Refusal
from .._core.secrets import is_secret_key
from .._core.tables import Key
from .._formats.text import FormatError
from .._formats.toml import toml_file
from .._guards.running_images import guard_images
from .._planning.plan import Plan
from .._planning.requests import Change
from .._runtimes.containerd import schema
from .._runtimes.containerd.config import Config
from .._runtimes.containerd.faults import files_disabling_cri, require_startable
from .._runtimes.containerd.planner import Containerd
from .._runtimes.containerd.reading import Reading
from .._runtimes.selection import chosen_runtimes, select

_KEY_FORM = (
    'Write it as config.toml does, such as plugins."io.containerd.grpc.v1.cri".sandbox_image.'
)


def containerds(plan: Plan, only_in_use: bool = True) -> list[Containerd]:
    """`only_in_use` leaves out one that is merely installed, or merely Docker's back end."""
    selected = select(plan) if only_in_use else select(plan, "containerd", even_as_back_end=True)
    found = [runtime for runtime in selected if isinstance(runtime, Containerd)]
    if not found:
        message = "This node's runtime has no containerd config.toml that keeps an edit."
        raise NotApplicable(
            Code.NO_RUNTIME, message, "k3s and RKE2 generate theirs from a template of their own."
        )
    return found


class ContainerdConfig(Change):
    def __init__(self, settings: dict[str, Any], absent: list[str]) -> None:
        """The top-level keys of `settings` may be dotted. None removes a key, as `absent` does."""
        nested: dict[str, Any] = {}
        for key, value in settings.items():
            wrapped: dict[str, Any] = {}
            tables.put(wrapped, _path(key), value)
            nested = tables.merged(nested, wrapped)
        self._wanted: dict[Key, Any] = {
            **dict(tables.leaves(nested)),
            **dict.fromkeys(map(_path, absent)),
        }
        for path, value in self._wanted.items():
            if value is not None and len(path) < 3 and path[0] == "plugins":
                raise BadInput(f"{tables.dotted(path)} must be a mapping of settings.", _KEY_FORM)
            if isinstance(value, list) and _holds_null(value):
                raise BadInput(
                    f"The list for {tables.dotted(path)} has an empty item.", "Remove that item."
                )

    def edit(self, plan: Plan) -> None:
        plan.given.append(self._wanted)
        for runtime in containerds(plan, only_in_use=self.optional):
            config = Reading(plan.files, runtime.layout).config
            for path, value in self._wanted.items():
                self._edit(runtime, config, path, value)
            config.save()
            require_startable(plan.files, runtime.read(plan.files).config)

    def verify(self, plan: Plan) -> None:
        for runtime in chosen_runtimes(plan):
            guard_images(runtime)

    @property
    def _may_enable_cri(self) -> bool:
        """Wanted state is for a containerd in use, whose CRI the same plan's registries switch on."""
        return self.optional or ("disabled_plugins",) in self._wanted

    def _edit(self, runtime: Containerd, config: Config, path: Key, value: Any) -> None:
        key = schema.cri_key(path)
        runtime.requested.append(key or path)
        if key and value is not None and files_disabling_cri(config) and not self._may_enable_cri:
            message = (
                f"CRI is disabled in this containerd, so {tables.dotted(key)} would have no effect."
            )
            raise Refusal(
                Code.CRI_NOT_LOADED, message, "Set disabled_plugins too, or leave this node out."
            )
        if value is None:
            (config.remove if key else config.remove_other)(key or path)
        elif not key:
            config.set_other(path, value)
        elif config.get(key) != value or type(config.get(key)) is not type(value):
            config.set(key, value, secret=is_secret_key(key[-1]))
        # `config dump` shows no migrated settings in early 2.0, and no runtime options in 1.4.
        if value and not (key and (runtime.version[:2] == (2, 0) or "options" in key)):
            runtime.must_print.append(
                schema.spell(3, key)[-1] if key and runtime.version >= (2,) else path[-1]
            )


def _holds_null(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_holds_null, items))


def _path(key: Any) -> Key:
    try:
        path = toml_file.parse_key(str(key))
    except FormatError:
        raise BadInput(f"{str(key)[:80]!r} is not a TOML key.", _KEY_FORM) from None
    if path[:3] == ("plugins", "io", "containerd"):
        raise BadInput(f"The plugin's name in {key} needs quotes, since it has dots.", _KEY_FORM)
    return path
