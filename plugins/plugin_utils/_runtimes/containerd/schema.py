"""Where each version of containerd looks for a CRI setting. Keys are given as schema 2 spells them, below its table."""

from __future__ import annotations

from ..._core.versions import Version

Key = tuple[str, ...]

SHORT_NAME = "cri"
GRPC = "io.containerd.grpc.v1.cri"
IMAGES = "io.containerd.cri.v1.images"
RUNTIME = "io.containerd.cri.v1.runtime"
TABLES = {SHORT_NAME: 1, GRPC: 2, IMAGES: 3, RUNTIME: 3}

_PAUSE_TAGS = (
    ((2, 3), "3.10.2"),
    ((2, 2), "3.10.1"),
    ((2,), "3.10"),
    ((1, 7), "3.8"),
    ((1, 6), "3.6"),
    ((1, 5), "3.5"),
    ((1, 4), "3.2"),
)
_RENAMED: dict[Key, Key] = {
    ("sandbox_image",): ("pinned_images", "sandbox"),
    ("containerd", "snapshotter"): ("snapshotter",),
    ("containerd", "disable_snapshot_annotations"): ("disable_snapshot_annotations",),
    ("containerd", "discard_unpacked_layers"): ("discard_unpacked_layers",),
}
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
    """The schemas whose table names take effect in a file that declares this version, the winning one first."""
    if binary < (1, 3):
        return (1,)
    if binary < (2,):
        return (1,) if declared < 2 else (2,)
    if binary < (2, 3):
        return (2, 3) if declared == 2 else (3,)
    return (1, 2, 3) if declared < 2 else (2, 3) if declared < 4 else (3,)


def newest_accepted(binary: Version) -> int | None:
    """The highest `version` with which the daemon starts; None where it takes any."""
    if binary >= (2,):
        return 4 if binary >= (2, 3) else 3
    return 2 if binary >= (1, 7, 17) or (1, 6, 32) <= binary < (1, 7) else None


def tolerates_byte_order_mark(binary: Version) -> bool:
    return (1, 5) <= binary < (2,)


def default_sandbox_image(binary: Version) -> str:
    is_old_host = binary < (1, 5, 14) or (1, 6) <= binary < (1, 6, 9)
    tag = next((tag for since, tag in _PAUSE_TAGS if binary >= since), "3.1")
    return f"{'k8s.gcr.io' if is_old_host else 'registry.k8s.io'}/pause:{tag}"


def exists_before_schema_3(key: Key) -> bool:
    return key[0] not in _ONLY_IN_SCHEMA_3


def spell(schema: int, key: Key) -> Key:
    """The full path of a key in a file."""
    if schema < 3 and exists_before_schema_3(key):
        return ("plugins", SHORT_NAME if schema == 1 else GRPC, *key)
    if key in _RENAMED:
        return ("plugins", IMAGES, *_RENAMED[key])
    return (
        "plugins",
        IMAGES if key[0] in _IMAGE_KEYS else GRPC if key[0] in _SERVER_KEYS else RUNTIME,
        *key,
    )


def cri_key(path: Key) -> Key | None:
    """The inverse of `spell`, for any schema. None for a path that is not a CRI setting."""
    if len(path) < 3 or path[0] != "plugins" or path[1] not in TABLES:
        return None
    old_names = {new: old for old, new in _RENAMED.items()} if path[1] == IMAGES else {}
    return old_names.get(path[2:], path[2:])


def group_of(key: Key) -> Key:
    """The part that containerd's migration moves as one, replacing whatever the newer table has for it."""
    return key[:2] if key[0] == "containerd" else key[:1]
