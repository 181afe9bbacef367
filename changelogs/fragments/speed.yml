---
minor_changes:
  - >-
    Nodes with Python 3.6 or 3.7, such as CentOS 7 and 8, work under every supported ansible-core, and not only under
    2.16.
  - >-
    A rollout of several batches shows its progress, with the batch, the nodes that are done and the nodes that are
    left.
bugfixes:
  - >-
    On a controller whose Python or ansible-core is too old, such as AWX's stock image, the run ends with a list of what
    to install, and no longer with a traceback.
  - A run no longer waits for ever when one of Ansible's workers is killed.
  - >-
    With no registry named, ``fix_insecure_registry`` no longer proposes those that are set up already.
  - A sudo with ``requiretty`` is named as the cause when pipelining is on.
breaking_changes:
  - >-
    Mending a ``hosts.toml`` that containerd has skipped is refused if another server in it would start to serve the
    registry. Give that registry its ``mirrors``, or set ``nodemend_allow_disruption``.
