"""Giving the files of a containerd 1 the one `version` that containerd 2 reads as it does: 2."""

from __future__ import annotations

import re

from ..._core import tables
from ..._formats.toml import toml_file
from ..._runtimes.containerd import plugin_names, schema
from ..._runtimes.containerd.config import PLUGIN_LISTS, Config
from ..._runtimes.containerd.planner import Containerd

_SHORT_HEADER = re.compile(r"""(?m)^([ \t]*\[\[?\s*plugins\s*\.\s*)(["']?)([\w-]+)\2(?=\s*[.\]])""")


def declare_schema_2(runtime: Containerd) -> None:
    config = Config(runtime.plan.files, runtime.layout)
    if config.declared() == 1:
        _drop_long_tables(config)
        _rename_short_tables(runtime, config)
        config = Config(runtime.plan.files, runtime.layout)
    for path, document in config.documents.items():
        if "version" in document or path == config.layout.config:
            document["version"] = 2
    config.save()


def _drop_long_tables(config: Config) -> None:
    """Nothing reads these now, and they would take the place of what is in force."""
    for document in config.documents.values():
        for plugin in list(document.get("plugins", {})):
            if schema.is_long_name(plugin):
                tables.discard(document, ("plugins", plugin))
    config.save()


def _rename_short_tables(runtime: Containerd, config: Config) -> None:
    files = runtime.plan.files
    for path, document in config.documents.items():
        plugins = document.get("plugins", {})
        for short in list(plugins):
            long = plugin_names.long_name(short)
            plugins[long] = plugins.pop(short)
            runtime.requested.add(("plugins", short))
            runtime.requested.add(("plugins", long))
        for key in PLUGIN_LISTS:
            if key in document:
                document[key] = [plugin_names.long_name(str(each)) for each in document[key]]
        # Renaming the headers in the text keeps the comments below them.
        text = files.lenient_text(path)
        if text:
            files.write(path, _SHORT_HEADER.sub(_with_long_name, text))
            files.save(path, toml_file, document)


def _with_long_name(header: re.Match[str]) -> str:
    return header[1] + tables.dotted((plugin_names.long_name(header[3]),))
