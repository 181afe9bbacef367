"""A stand-in for kubelite: it reads args/kubelet as kubelite does, and lives as long as the real kubelet under it."""

import os
import re
import subprocess
import sys
from pathlib import Path

words = []
for line in map(str.strip, Path(sys.argv[1]).read_text().splitlines()):
    if line and not line.startswith("#"):
        words += re.sub("[\"']", "", line).split(" ")
expanded = [re.sub(r"\$\{?(\w+)\}?", lambda name: os.environ.get(name[1], ""), word) for word in words]
sys.exit(subprocess.call(["kubelet", *expanded]))
