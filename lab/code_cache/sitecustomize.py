"""Saves the code that Python compiles for an import, and reuses it for the same source.

Ansible keeps no bytecode for a collection on the controller, or for a module on a node, so every
task would compile the same files again. Python runs this file when it starts, on both sides.
"""

# No `from __future__` line here: compile() would pass it on to the code of every caller.
import _imp
import atexit
import builtins
import contextlib
import gc
import marshal
import sys
from importlib.util import source_hash
from types import CodeType
from typing import Any

FOLDER = "/run/nodemend-lab/code"

_real_compile = builtins.compile


def _compile(
    source: Any,
    filename: Any,
    mode: str,
    flags: int = 0,
    dont_inherit: bool = False,
    optimize: int = -1,
    **options: Any,
) -> Any:
    is_import = isinstance(source, (bytes, str)) and mode == "exec" and dont_inherit
    if is_import and flags == 0 and optimize == -1:
        return _saved_code(source, filename)
    return _real_compile(source, filename, mode, flags, dont_inherit, optimize, **options)


def _saved_code(source: "bytes | str", filename: str) -> CodeType:
    digest = source_hash(source.encode() if isinstance(source, str) else source)
    path = f"{FOLDER}/{digest.hex()}.{sys.implementation.cache_tag}"
    code: CodeType
    try:
        with open(path, "rb") as file:
            code = marshal.loads(file.read())
    except (OSError, EOFError):  # not saved yet, or another process is still writing it
        code = _real_compile(source, filename, "exec", dont_inherit=True)
        with contextlib.suppress(OSError), open(path, "xb") as file:
            file.write(marshal.dumps(code))
    # A module is unpacked in a new folder each time, and tracebacks should name that one.
    _imp._fix_co_filename(code, filename)  # type: ignore[attr-defined]
    return code


builtins.compile = _compile

# Importing all that code also sets off the garbage collector, in processes that live for seconds.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
