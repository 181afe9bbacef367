---
major_changes:
  - >-
    The playbook ``export`` writes what is in force on a fleet as inventory, into ``nodemend_export_dir``. Secrets
    become references to fill in, and what it leaves out is listed as ``not-exported``.
minor_changes:
  - >-
    With ``nodemend_exclusive``, or the option ``exclusive`` of the module ``registries``, a registry that is not
    listed is drift and is taken away. An entry with ``state: unmanaged`` is left alone.
  - >-
    The module ``runtime_proxy`` has the option ``only_if_different``.
  - >-
    A file on the controller is looked for beside every inventory source, not only beside the host's own.
bugfixes:
  - >-
    A client key that the node has in another encoding is no longer rewritten, and a ``hosts.toml`` that skips
    verification already is no longer given a ``server`` line.
  - >-
    The image of a pod that is between restarts counts as in use, so its registry's settings are not taken away.
  - >-
    A login that containerd already sends in a Basic header of ``hosts.toml`` is no longer copied to ``config.toml``.
