"""Our reading of generated services, against what a node's systemd passes to their process."""

import contextlib
import functools
import io
import json
import os
import tarfile

from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd import (
    env_file,
    service_command,
    service_editor,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd.dialect import Dialect
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.text import FormatError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.unit.formats.unit_strategies import NAMES, Layout, layouts, noisy_layouts, wanted_flags

EXAMPLES = int(os.environ.get("SYSTEMD_EXAMPLES", "100"))
# Stands for each case's own name in paths and texts.
CASE = "CASE"
UNIT = f"{CASE}.service"
PROGRAM = "/opt/cases/show"
ENV_PATHS = (
    f"/etc/cases/{CASE}.env",
    f"/etc/cases/{CASE}/kubeadm-flags.env",
    f"/run/cases/{CASE}.env",
)
OURS = f"/etc/systemd/system/{UNIT}.d/zz-nodemend.conf"
SHOW = '#!/bin/sh\ncat /proc/$$/cmdline >"$RESULT.argv"; cat /proc/$$/environ >"$RESULT.env"\n'
COLLECT = """\
import glob, json, os
read = lambda path: open(path, errors="surrogateescape", newline="").read().split("\\0")[:-1]
print(json.dumps({os.path.basename(path): read(path) for path in glob.glob("/opt/cases/*.*")}))
"""


def _examples(strategy, count):
    examples = []

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=count,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def keep(example):
        examples.append(example)

    keep()
    return examples


def _edited(layout, flags, dialect):
    read_env = layout.env_files.get
    files = service_editor.edit_flags(layout.units, read_env, OURS, flags, dialect=dialect).files
    units = [(path, files.pop(path, text)) for path, text in layout.units]
    if OURS in files:
        units.append((OURS, files.pop(OURS)))
    return Layout(units, layout.env_files | files)


def _is_readable(layout, dialect):
    """Tell whether a layout is one that we do not refuse to edit."""
    try:
        service = service_command.read(layout.units, layout.env_files.get, dialect=dialect)
        for text in layout.env_files.values():
            env_file.refuse_continued_comment(text)
    except FormatError:
        return False
    return service.command_count == 1


@functools.cache
def cases(dialect):
    """Return usual layouts, the same after an edit, and some with stray quotes and backslashes."""
    usual = _examples(
        st.tuples(layouts(PROGRAM, UNIT, env_paths=ENV_PATHS), wanted_flags), EXAMPLES
    )
    noisy = _examples(noisy_layouts(PROGRAM, UNIT, ENV_PATHS[0]), 3 * EXAMPLES)
    all_layouts = [layout for layout, _flags in usual]
    for layout, flags in usual:
        with contextlib.suppress(FormatError):  # an old systemd misreads some of these layouts
            all_layouts.append(_edited(layout, flags, dialect))
    all_layouts = [layout for layout in all_layouts + noisy if _is_readable(layout, dialect)]
    return {f"case{number}": layout for number, layout in enumerate(all_layouts)}


def _files_of_case(name, layout):
    texts = dict(layout.units) | layout.env_files
    texts[f"/etc/systemd/system/{UNIT}.d/zzz.conf"] = (
        "[Unit]\nDefaultDependencies=no\n"
        f"[Service]\nType=oneshot\nEnvironment=RESULT=/opt/cases/{name}\n"
    )
    return {path.replace(CASE, name): text.replace(CASE, name) for path, text in texts.items()}


def _archive(dialect):
    files = {PROGRAM: SHOW}
    for name, layout in cases(dialect).items():
        files |= _files_of_case(name, layout)
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, text in files.items():
            content = text.encode()
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size = len(content)
            member.mode = 0o755 if path == PROGRAM else 0o644
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def _our_reading(layout, dialect):
    service = service_command.read(layout.units, layout.env_files.get, dialect=dialect)
    environment = service.environment
    return service.argv, {name: environment[name].value for name in NAMES if name in environment}


def _systemds_reading(recorded, case):
    # The first word is the shell that runs the program.
    argv = recorded.get(f"{case}.argv", [])[1:]
    environment = dict(entry.split("=", 1) for entry in recorded.get(f"{case}.env", ()))
    return argv, {name: environment[name] for name in NAMES if name in environment}


def disagreements(node):
    """Start every case on a node, and return those that its systemd reads otherwise than we do."""
    dialect = Dialect(int(node.run("systemctl --version").stdout.split()[1]))
    units = " ".join(f"{name}.service" for name in cases(dialect))
    node.run(
        f"tar -xC /; systemctl daemon-reload; systemctl start {units} || true",
        stdin=_archive(dialect),
    )
    recorded = json.loads(node.run("python3 -", stdin=COLLECT.encode()).stdout)
    assert len(cases(dialect)) > 3 * EXAMPLES
    differences = []
    for name, layout in cases(dialect).items():
        ours = _our_reading(layout, dialect)
        systemds = _systemds_reading(recorded, name)
        if ours != systemds:
            differences.append({"layout": layout, "ours": ours, "systemd": systemds})
    return differences
