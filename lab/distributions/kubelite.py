"""A stand-in for kubelite. It reads args/kubelet as kubelite does, and runs the real kubelet."""

import os
import re
import subprocess
import sys
from pathlib import Path


def expand_variables(word: str) -> str:
    return re.sub(r"\$\{?(\w+)\}?", lambda match: os.environ.get(match[1], ""), word)


def read_flags(path: Path) -> list[str]:
    words = []
    for line in path.read_text().splitlines():
        line = line.strip()
        if line and not line.startswith("#"):
            words += re.sub("[\"']", "", line).split(" ")
    return [expand_variables(word) for word in words]


sys.exit(subprocess.call(["kubelet", *read_flags(Path(sys.argv[1]))]))
