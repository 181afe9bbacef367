"""Counting the lines that Python executes. Unlike seconds, that is the same on any machine."""

import sys
from collections import Counter

from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.toml import (
    statements,
    toml_file,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.yaml import yaml_file


def forget_parses():
    """Setting a node up fills these caches, which a real run starts without."""
    for cached in (toml_file._load_shared, statements._parse_statement, yaml_file._document):
        cached.cache_clear()


def steps_of(work):
    """Return how many lines each function executes during the work."""
    steps = Counter()

    def count(frame, _event, _argument):
        steps[frame.f_code] += 1
        return count

    forget_parses()
    sys.settrace(count)
    try:
        work()
    finally:
        sys.settrace(None)
    return steps


def faster_than_linear(prepare, size):
    """Return the functions in which five times the size takes over ten times the steps."""
    small, large = steps_of(prepare(size)), steps_of(prepare(5 * size))
    # Work on each pair of items takes more. A function below this may merely start at some size.
    fewest = (5 * size) ** 2
    return {
        f"{code.co_filename}:{code.co_name}": (small[code], steps)
        for code, steps in large.most_common()
        if steps > max(10 * small[code], fewest)
    }
