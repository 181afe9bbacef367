"""What nodemend needs on the controller. This file must also run on one that is too old."""

from __future__ import annotations

import importlib
import platform

from ansible.module_utils.compat.version import LooseVersion

OLDEST = {"Python": "3.10", "ansible-core": "2.16", "cryptography": "42", "kubernetes": "24.2"}
_FAULTY = {"kubernetes": ("36.0.0", "36.0.1")}  # these send no token
_MODULES = {"ansible-core": "ansible.release", "tomlkit": "tomlkit", "cryptography": "cryptography"}
IN_AWX = (
    "In AWX, build the image that the collection's execution-environment.yml defines, "
    "and run the job in it."
)


def shortfall(name: str) -> str | None:
    """Return what is wrong with Python, ansible-core or a library, or None if it will do."""
    installed = _installed_version(name)
    if installed is None:
        return f"{name} is missing on the controller."
    if name in OLDEST and LooseVersion(installed) < LooseVersion(OLDEST[name]):
        return f"The controller has {name} {installed}, and nodemend needs {OLDEST[name]} or later."
    if installed in _FAULTY.get(name, ()):
        return f"The controller has {name} {installed}, which has a fault that later ones lack."
    return None


def _installed_version(name: str) -> str | None:
    if name == "Python":
        return platform.python_version()
    try:
        module = importlib.import_module(_MODULES.get(name, name))
    except ImportError:
        return None
    return str(module.__version__)


def pip_command(*names: str) -> str:
    return f"pip install {' '.join(map(_requirement, names))}"


def _requirement(name: str) -> str:
    if name not in OLDEST:
        return name
    exclusions = "".join(f",!={version}" for version in _FAULTY.get(name, ()))
    return f"'{name}>={OLDEST[name]}{exclusions}'"


def reason_not_to_load() -> str | None:
    """Return all that there is to install, if Python or ansible-core is too old for our code."""
    if not shortfall("Python") and not shortfall("ansible-core"):
        return None
    shortfalls = [text for text in map(shortfall, ["Python", *_MODULES]) if text]
    command = pip_command(*_MODULES)
    fix = f"With Python {OLDEST['Python']} or later, run: {command}"
    return "\n".join(["nodemend cannot run here.", *shortfalls, fix, IN_AWX])
