"""containerd: how each version reads its files, and how to edit them.

Start at `Containerd.set_registries` in planner.py. A registry's settings then go through:

    registries.py       removes registries, stores logins, and has method.py choose one of:
    hosts_editor.py     a hosts.toml for each registry, which hosts_file.py writes
    legacy_editor.py    the older tables in config.toml

The other way, reading.py tells what the files mean for pulls. It builds on config.py, hosts.py,
legacy.py and auth.py. Which table of config.toml a version reads is in schema.py.
"""
