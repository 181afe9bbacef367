"""Gives one of ansible-test's environments its pinned pip, from pip's own package index."""

import subprocess
import sys

pins = [argument for argument in sys.argv[1:] if "==" in argument]
subprocess.run([sys.executable, "-m", "ensurepip"], check=True, stdout=subprocess.DEVNULL)
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *pins], check=True)
subprocess.run(
    [sys.executable, "-m", "pip", "uninstall", "--quiet", "--yes", "setuptools"], check=True
)
