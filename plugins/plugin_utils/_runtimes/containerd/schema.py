"""Where each version of containerd looks for a CRI setting.

Throughout this folder, a `key` names a CRI setting as schema 2 does below the plugin's table, such
as ("registry", "config_path"). A `leaf` is the whole path of a value in a file, and `binary` is
the version of the program, as opposed to the `version` that a file declares.
"""

from __future__ import annotations

from ..._core.tables import Key
from ..._core.versions import Version

SHORT_NAME = "cri"
GRPC = "io.containerd.grpc.v1.cri"
IMAGES = "io.containerd.cri.v1.images"
RUNTIME = "io.containerd.cri.v1.runtime"
TABLES = {SHORT_NAME: 1, GRPC: 2, IMAGES: 3, RUNTIME: 3}  # CRI's tables, each with its schema

REGISTRY: Key = ("registry",)
CONFIG_PATH: Key = ("registry", "config_path")
SANDBOX_IMAGE: Key = ("sandbox_image",)
LOCAL_PULL: Key = ("use_local_image_pull",)
RUNC_V2 = "io.containerd.runc.v2"
FIRST_WITH_HOSTS = (1, 5)

_PAUSE_TAGS = (
    ((2, 3), "3.10.2"),
    ((2, 2), "3.10.1"),
    ((2,), "3.10"),
    ((1, 7), "3.8"),
    ((1, 6), "3.6"),
    ((1, 5), "3.5"),
    ((1, 4), "3.2"),
)
_NEW_NAMES: dict[Key, Key] = {
    SANDBOX_IMAGE: ("pinned_images", "sandbox"),
    ("containerd", "snapshotter"): ("snapshotter",),
    ("containerd", "disable_snapshot_annotations"): ("disable_snapshot_annotations",),
    ("containerd", "discard_unpacked_layers"): ("discard_unpacked_layers",),
}
_OLD_NAMES = {new: old for old, new in _NEW_NAMES.items()}
_ONLY_IN_SCHEMA_3 = (
    "use_local_image_pull",
    "pinned_images",
    "runtime_platforms",
    "concurrent_layer_fetch_buffer",
)
_IMAGE_KEYS = (
    "registry",
    "image_decryption",
    "max_concurrent_downloads",
    "image_pull_progress_timeout",
    "image_pull_with_sync_fs",
    "stats_collect_period",
    *_ONLY_IN_SCHEMA_3,
)
_SERVER_KEYS = (
    "disable_tcp_service",
    "stream_server_address",
    "stream_server_port",
    "stream_idle_timeout",
    "enable_tls_streaming",
    "x509_key_pair_streaming",
)


def schemas_read(binary: Version, declared: int) -> tuple[int, ...]:
    """Return the schemas whose tables count in a file of this `version`, the winning one first."""
    if binary < (1, 3):
        return (1,)
    if binary < (2,):
        return (1,) if declared < 2 else (2,)
    if binary < (2, 3):
        return (2, 3) if declared == 2 else (3,)
    if declared < 2:
        return (1, 2, 3)
    return (2, 3) if declared < 4 else (3,)


def newest_accepted(binary: Version) -> int | None:
    """Return the highest `version` with which the daemon starts, or None if it takes any."""
    if binary >= (2, 3):
        return 4
    if binary >= (2,):
        return 3
    if binary >= (1, 7, 17) or (1, 6, 32) <= binary < (1, 7):
        return 2
    return None


def tolerates_byte_order_mark(binary: Version) -> bool:
    return (1, 5) <= binary < (2,)


def reads_tls_tables(binary: Version) -> bool:
    return (1, 3) <= binary < (2,)


def default_sandbox_image(binary: Version) -> str:
    host = "registry.k8s.io"
    if binary < (1, 5, 14) or (1, 6) <= binary < (1, 6, 9):
        host = "k8s.gcr.io"
    for since, tag in _PAUSE_TAGS:
        if binary >= since:
            return f"{host}/pause:{tag}"
    return f"{host}/pause:3.1"


def is_migrated_with_runtimes(key: Key) -> bool:
    """Return whether 2.x takes this from an old table only if a `runtimes` table is beside it."""
    return key in _NEW_NAMES and key[0] == "containerd"


def is_of_one_registry(key: Key) -> bool:
    """Return whether it is a setting such as `registry.configs.HOST.tls.ca_file`."""
    return key[:1] == REGISTRY and key[1:2] != ("headers",) and len(key) > 3


def exists_before_schema_3(key: Key) -> bool:
    return key[0] not in _ONLY_IN_SCHEMA_3


def is_image_setting(key: Key) -> bool:
    """Return whether schema 3 gives a setting to the images plugin."""
    return key in _NEW_NAMES or key[0] in _IMAGE_KEYS


def is_long_name(plugin: str) -> bool:
    """Return whether a plugin is named as from schema 2 on: io.containerd.*, and not in a word."""
    return "." in plugin


def table_name(schema: int) -> str:
    """Return the name of CRI's one table in schema 1 or 2."""
    return SHORT_NAME if schema == 1 else GRPC


def spell(schema: int, key: Key) -> Key:
    """Return the whole path of a CRI setting in a file of this schema."""
    if schema < 3 and exists_before_schema_3(key):
        return ("plugins", table_name(schema), *key)
    if is_image_setting(key):
        return ("plugins", IMAGES, *_NEW_NAMES.get(key, key))
    if key[0] in _SERVER_KEYS:
        return ("plugins", GRPC, *key)
    return ("plugins", RUNTIME, *key)


def cri_key(leaf: Key) -> Key | None:
    """Undo `spell`, for any schema. Return None for a path that is not a CRI setting."""
    if len(leaf) < 3 or leaf[0] != "plugins" or leaf[1] not in TABLES:
        return None
    key = leaf[2:]
    if leaf[1] == IMAGES:
        return _OLD_NAMES.get(key, key)
    return key


def canonical(leaf: Key) -> Key:
    """Return a path that is the same for a setting in any schema."""
    key = cri_key(leaf)
    return ("plugins", GRPC, *key) if key else leaf


def group_of(key: Key) -> Key:
    """Return the part that containerd's migration moves as one, over what a newer table has."""
    return key[:2] if key[0] == "containerd" else key[:1]
