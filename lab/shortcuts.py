"""What the tests do to save CPU time. None of it changes the code that runs. The bench has none."""

from __future__ import annotations

from .host import REPOSITORY, RUNTIME

CODE_FOLDER = RUNTIME / "code"
_CODE_CACHE = REPOSITORY / "lab/code_cache/sitecustomize.py"
_SITE = "/usr/lib/python3/dist-packages"

CONTROLLER_ENV = {
    "PYTHONPATH": str(_CODE_CACHE.parent),
    # By default Ansible looks for results a thousand times a second, however long a task takes.
    "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.02",
}
CONTROLLER_ENV_WITHOUT = {"PYTHONPATH": "", "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.001"}

NODE_VOLUME = f"{CODE_FOLDER}:{CODE_FOLDER}"
NODE_FILES = {
    f"{_SITE}/lab_code_cache.py": _CODE_CACHE.read_text(),
    f"{_SITE}/lab_code_cache.pth": "import lab_code_cache\n",
}
