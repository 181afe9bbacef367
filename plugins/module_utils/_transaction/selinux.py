"""The labels that SELinux's policy gives to paths.

The kernel gives something new the label of its directory, which need not be the one for its path.
"""

import errno
import os
from functools import lru_cache
from typing import Callable, Optional

ATTRIBUTE = "security.selinux"
_CONFIG = "/etc/selinux/config"
_FILE_CONTEXTS = 0  # libselinux's SELABEL_CTX_FILE

_Lookup = Callable[[str, int], Optional[bytes]]


def label_as(path: str, final_path: str) -> None:
    """Give what is at `path` the label that `restorecon` would give it at `final_path`."""
    look_up = _policy()
    if look_up is None:
        return
    directory, name = os.path.split(final_path)
    label = look_up(os.path.join(os.path.realpath(directory), name), os.lstat(path).st_mode)
    if label is not None:
        set_label(path, label + b"\0")


def set_label(path: str, label: bytes) -> None:
    try:
        os.setxattr(path, ATTRIBUTE, label, follow_symlinks=False)
    except OSError as error:
        if error.errno != errno.ENOTSUP:  # such a file system has one label for all its files
            raise


@lru_cache(maxsize=1)
def _policy() -> Optional[_Lookup]:
    """Return a function from a path and a mode to a label, or None on a node with no policy."""
    if not os.path.exists(_CONFIG):
        return None
    try:
        import ctypes

        library = ctypes.CDLL("libselinux.so.1")
    except (ImportError, OSError):
        return None
    library.selabel_open.restype = ctypes.c_void_p
    handle = ctypes.c_void_p(library.selabel_open(_FILE_CONTEXTS, None, 0))
    if not handle:
        return None

    def look_up(path: str, mode: int) -> Optional[bytes]:
        context = ctypes.c_char_p()
        library.selabel_lookup_raw(handle, ctypes.byref(context), os.fsencode(path), mode)
        label = context.value
        library.freecon(context)
        return label

    return look_up
