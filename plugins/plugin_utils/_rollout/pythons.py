"""Finding a Python on a node where the one that Ansible chose cannot run our code.

That code needs only the standard library, so any Python that is new enough will do.
"""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass

from .._core.catalogue import Code
from .._core.findings import Refusal

_OLDEST = (3, 6)
_FOLDERS = (
    "/usr/bin /usr/libexec /usr/local/bin /opt/bin /opt/rh/*/root/usr/bin "
    "/usr/local/python*/bin /opt/python*/bin"
)
_NAMES = "python3 python3.[0-9] python3.[0-9][0-9] platform-python python python2"
# A Python that was compiled on the node often lacks these.
_MODULES = "zlib ssl ctypes"
_PRINT_VERSION = 'import sys; print("%d.%d.%d" % sys.version_info[:3])'

# It runs as root, so it starts only the programs that root has put there.
_SEARCH = f"""
describe() {{
    label=$1; shift;
    version=$("$@" -c '{_PRINT_VERSION}') || return;
    lacks=;
    for module in {_MODULES}; do "$@" -c "import $module" || lacks="$lacks $module"; done;
    echo "python $label $version$lacks";
}};
cd /; exec </dev/null 2>/dev/null; echo searching;
describe chosen CHOSEN;
for folder in {_FOLDERS} $(echo "$PATH" | tr : ' '); do
    for name in {_NAMES}; do for path in "$folder"/$name; do
        [ -x "$path" ] && [ -z "$(find -L "$path" "$folder" "$folder/.." -prune ! -user root)" ] &&
        describe "$path" "$path";
    done; done;
done
"""
# Ansible takes the path for a template and for shell words, so only a plain one is accepted.
_DESCRIPTION = re.compile(
    r"^python (?P<label>chosen|/[\w./+-]+) (?P<version>\d+\.\d+\.\d+)(?P<lacks>[ a-z]*)\r?$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Python:
    path: str | None  # None for the one that Ansible chose
    version: str
    lacks: tuple[str, ...]

    @property
    def is_new_enough(self) -> bool:
        return tuple(map(int, self.version.split("."))) >= _OLDEST

    @property
    def is_usable(self) -> bool:
        """Only the pod network's checks need ctypes."""
        return self.is_new_enough and set(self.lacks) <= {"ctypes"}

    def __str__(self) -> str:
        without = f", without {' and '.join(self.lacks)}" if self.lacks else ""
        return f"{self.path or 'the interpreter that Ansible chose'} is {self.version}{without}"


def search_command(chosen: str) -> str:
    """Return a shell command of one line that describes the chosen interpreter and all others."""
    return " ".join(_SEARCH.split()).replace("CHOSEN", shlex.quote(chosen))


def better_python(output: str) -> str | None:
    """Return the path of a Python to use in place of the chosen one, if that one is at fault."""
    if "searching" not in output.split():
        return None  # the shell did not start either, as when sudo fails
    found = [
        Python(None if label == "chosen" else label, version, tuple(lacks.split()))
        for label, version, lacks in _DESCRIPTION.findall(output)
    ]
    usable = [python for python in found if python.is_usable]
    if not usable:
        raise _no_usable_python(found)
    return min(usable, key=lambda python: len(python.lacks)).path


def _no_usable_python(found: list[Python]) -> Refusal:
    if any(python.is_new_enough for python in found):
        message = "The node's Python 3 was built without ssl or zlib, which nodemend needs."
    elif found:
        versions = " and ".join(sorted({python.version for python in found}))
        message = f"The node has only Python {versions}, and nodemend needs 3.6 or later."
    else:
        message = "No Python was found on the node, and nodemend needs 3.6 or later."
    evidence = "\n".join(dict.fromkeys(str(python) for python in found if python.path))
    return Refusal(Code.NO_PYTHON, message, Code.NO_PYTHON.advice, evidence)
