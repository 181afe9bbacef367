"""What the later containerd would start pods with: its handlers, cgroups, snapshotter and CNI."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core import tables
from ..._core.tables import Key
from ..._core.upgrade_breaks import Break
from ..._core.wording import some_of
from ..._planning.cgroups import has_cgroup_v2
from ..._runtimes.containerd import cgroup_driver, schema
from ..._runtimes.containerd.config import Config
from ..._runtimes.containerd.schema import RUNC_V2
from ..._runtimes.containerd.transfer import snapshotters_served
from ..._runtimes.interface.sandbox_setup import USUAL_CNI_FILES, USUAL_CNI_PLUGINS
from .comparison import Comparison

HANDLERS: Key = ("containerd", "runtimes")
SNAPSHOTTER: Key = ("containerd", "snapshotter")
LINUX_V1 = "io.containerd.runtime.v1.linux"
RETIRED_TYPES = (LINUX_V1, "io.containerd.runc.v1")
_DEFAULT_HANDLER: Key = ("containerd", "default_runtime_name")
_OLD_DEFAULT: Key = ("containerd", "default_runtime")
_OLD_UNTRUSTED: Key = ("containerd", "untrusted_workload_runtime")
_SAY_AGAIN = "Write that setting where both versions read it, with `version = 2` and long names."


def sandbox_breaks(both: Comparison) -> Iterator[Break]:
    now, then = both.now.config, both.then.config
    yield from _retired_shims(then)
    if both.reaches_2:
        yield from _dropped_handlers(now)
    yield from _other_handlers(now, then)
    yield from _other_cgroup_driver(both)
    yield from _snapshotter(both)
    yield from _other_cni(now, then)


def handlers_of(config: Config) -> dict[str, object]:
    handlers = config.get(HANDLERS)
    return handlers if isinstance(handlers, dict) else {}


def retired_handlers(config: Config) -> list[str]:
    return [name for name in handlers_of(config) if _type_of(config, name) in RETIRED_TYPES]


def _type_of(config: Config, name: str) -> str:
    return str(config.get((*HANDLERS, name, "runtime_type")) or RUNC_V2)


def _retired_shims(then: Config) -> Iterator[Break]:
    for name in retired_handlers(then) if then.binary >= (2,) else ():
        yield Break(
            f"no pod of the runtime handler {name} starts, since its shim is gone",
            f"Set its runtime_type to {RUNC_V2}, and drain the node before the upgrade.",
            f"runtime_type = {_type_of(then, name)}. Pods that run on it must be started anew.",
            keys=((*HANDLERS, name),),
        )


def _dropped_handlers(now: Config) -> Iterator[Break]:
    """Plain runc in the old table is what the later version takes by default."""
    steps = "Move it to a table below `runtimes`, and name that in {}."
    for key, place in ((_OLD_DEFAULT, "default_runtime_name"), (_OLD_UNTRUSTED, "a RuntimeClass")):
        runtime_type = now.get((*key, "runtime_type"))
        is_plain = runtime_type in (RUNC_V2, *RETIRED_TYPES) and not (
            now.get((*key, "runtime_engine")) or now.get((*key, "options", "BinaryName"))
        )
        if runtime_type and not (is_plain and key == _OLD_DEFAULT):
            what = f"the handler in the table {key[-1]} is no longer read"
            yield Break(what, steps.format(place), f"runtime_type = {runtime_type}")


def _other_handlers(now: Config, then: Config) -> Iterator[Break]:
    for name in handlers_of(now):
        if name != "runc" and name not in handlers_of(then):
            what = f"no pod of the runtime handler {name} starts, since its table is not read"
            yield Break(what, _SAY_AGAIN, now.file_with((*HANDLERS, name)) or "")

    old, new = _default_program(now), _default_program(then)
    if old != new:
        yield Break(
            "pods get another runtime by default than they do now",
            _SAY_AGAIN,
            f"now {old}, then {new}",
            keys=(_DEFAULT_HANDLER, HANDLERS),
        )


def _default_program(config: Config) -> str:
    name = cgroup_driver.default_name(config)
    runtime_type = _type_of(config, name)
    if runtime_type not in (RUNC_V2, *RETIRED_TYPES):
        return runtime_type
    handler = (*HANDLERS, name)
    engine = config.get((*handler, "runtime_engine")) if runtime_type == LINUX_V1 else None
    return str(engine or config.get((*handler, "options", "BinaryName")) or "runc")


def _driver_of(config: Config) -> str | None:
    if config.binary < (2,) and config.get(("systemd_cgroup",)):
        return "systemd"
    if config.binary < (2,) and config.get((*_OLD_DEFAULT, "runtime_type")):
        return "systemd" if config.get((*_OLD_DEFAULT, "options", "SystemdCgroup")) else "cgroupfs"
    name = cgroup_driver.default_name(config)
    if _type_of(config, name) not in (RUNC_V2, *RETIRED_TYPES):
        return None
    return "systemd" if config.get((*HANDLERS, name, "options", "SystemdCgroup")) else "cgroupfs"


def _other_cgroup_driver(both: Comparison) -> Iterator[Break]:
    old, new = _driver_of(both.now.config), _driver_of(both.then.config)
    if not (old and new) or old == new:
        return
    what = f"the cgroup driver changes from {old} to {new}"
    steps = f"Set SystemdCgroup to {str(old == 'systemd').lower()} where both versions read it."
    evidence = some_of(list(both.then.config.documents))
    if new == "cgroupfs" and not has_cgroup_v2(both.files):
        yield Break(f"{what}, which cgroup v1 puts up with", steps, evidence, "differs")
    else:
        yield Break(f"{what}, so pods do not start or stay up", steps, evidence, keys=(HANDLERS,))


def snapshotter_of(config: Config) -> str:
    return str(config.get(SNAPSHOTTER) or "overlayfs")


def cannot_unpack(both: Comparison) -> bool:
    then = both.then
    served = snapshotters_served(then.config)
    return then.uses_transfer_service and snapshotter_of(then.config) not in served


def _snapshotter(both: Comparison) -> Iterator[Break]:
    then = both.then.config
    old, new = snapshotter_of(both.now.config), snapshotter_of(then)
    is_plugged_in = tables.get(then.merged(), ("proxy_plugins", "aufs"))
    if "aufs" in (old, new) and then.binary >= (2,) and not is_plugged_in:
        steps = "Drain the node, and change to the snapshotter overlayfs. Images are pulled again."
        yield Break("the snapshotter aufs is gone", steps, keys=(SNAPSHOTTER,))
    elif old != new:
        what = f"the snapshotter changes from {old} to {new}, which may not work on this disk"
        yield Break(what, _SAY_AGAIN, effect="may_break", keys=(SNAPSHOTTER,))
    elif cannot_unpack(both):
        what = f"no image can be unpacked, since the transfer service does not serve {new}"
        yield Break(what, f'Set use_local_image_pull = true under "{schema.IMAGES}".')


def _other_cni(now: Config, then: Config) -> Iterator[Break]:
    old, new = _cni_directories(now), _cni_directories(then)
    if old != new:
        yield Break(
            "the pod network's files or plugins are looked for in another directory",
            _SAY_AGAIN,
            f"now {some_of(old)}; then {some_of(new)}",
            keys=(("cni",),),
        )


def _cni_directories(config: Config) -> list[str]:
    listed = config.get(("cni", "bin_dirs")) if config.binary >= (2, 1) else None
    plugins = tables.as_list(config.get(("cni", "bin_dir")) or listed or USUAL_CNI_PLUGINS)
    directories = [config.get(("cni", "conf_dir")) or USUAL_CNI_FILES, *plugins]
    paths = [config.layout.path(str(path)) for path in directories]
    return [paths[0], *dict.fromkeys(paths[1:])]
