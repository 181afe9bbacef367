"""Our reading of generated units and environment files, against what a node's systemd passes to a process."""

import functools
import io
import json
import os
import tarfile

from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd import env_file, service_command, service_editor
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
    found = []

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=count,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def keep(example):
        found.append(example)

    keep()
    return found


def _edited(layout, flags):
    files = service_editor.edit_flags(layout.units, layout.env_files.get, OURS, flags).files
    units = [(path, files.pop(path, text)) for path, text in layout.units]
    return Layout(
        units + ([(OURS, files.pop(OURS))] if OURS in files else []), layout.env_files | files
    )


def _is_readable(layout):
    """False for what we refuse to edit."""
    try:
        service = service_command.read(layout.units, layout.env_files.get)
        for text in layout.env_files.values():
            env_file.refuse_continued_comment(text)
    except FormatError:
        return False
    return service.commands == 1


@functools.cache
def cases():
    """Usual layouts, the same after an edit of ours, and some full of stray quotes and backslashes."""
    usual = _examples(
        st.tuples(layouts(PROGRAM, UNIT, env_paths=ENV_PATHS), wanted_flags), EXAMPLES
    )
    noisy = _examples(noisy_layouts(PROGRAM, UNIT, ENV_PATHS[0]), 3 * EXAMPLES)
    found = [
        *(layout for layout, _flags in usual),
        *(_edited(*each) for each in usual),
        *filter(_is_readable, noisy),
    ]
    return {f"case{number}": layout for number, layout in enumerate(found)}


def _archive():
    files = {PROGRAM: SHOW}
    for name, layout in cases().items():
        harness = f"[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nEnvironment=RESULT=/opt/cases/{name}\n"
        texts = {
            **dict(layout.units),
            **layout.env_files,
            f"/etc/systemd/system/{UNIT}.d/zzz.conf": harness,
        }
        files |= {
            path.replace(CASE, name): text.replace(CASE, name) for path, text in texts.items()
        }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size, member.mode = len(text.encode()), 0o755 if path == PROGRAM else 0o644
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def disagreements(node):
    units = " ".join(f"{name}.service" for name in cases())
    node.run(
        f"tar -xC /; systemctl daemon-reload; systemctl start {units} || true", stdin=_archive()
    )
    passed = json.loads(node.run("python3 -", stdin=COLLECT.encode()).stdout)
    assert len(cases()) > 3 * EXAMPLES
    found = []
    for name, layout in cases().items():
        service = service_command.read(layout.units, layout.env_files.get)
        ours = (
            service.argv,
            {key: each.value for key, each in service.environment.items() if key in NAMES},
        )
        variables = dict(entry.split("=", 1) for entry in passed.get(f"{name}.env", ()))
        theirs = (
            passed.get(f"{name}.argv", [])[1:],
            {key: value for key, value in variables.items() if key in NAMES},
        )
        if ours != theirs:
            found.append({"layout": layout, "ours": ours, "systemd": theirs})
    return found
