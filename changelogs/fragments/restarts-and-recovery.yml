---
breaking_changes:
  - >-
    A restart or reload is refused if someone changed one of the daemon's files after it started, and the daemon
    cannot show that the edit is in force. That includes every such file of containerd 2 and of the kubelet, and
    their units. Review the edit and restart the daemon yourself, or add ``allow_disruption`` once.
  - >-
    A daemon that does not answer is waited for, and is no longer restarted unasked. Raise ``timeout`` for a busy
    node, or add ``allow_disruption`` to restart a hung daemon.
  - >-
    Whether a restart would stop containers is now judged by where their shims or conmon processes run, on CRI-O
    too, so other nodes than before may be refused. Drain the node, or add ``allow_disruption``.
  - >-
    While a runtime has containers, moving its storage is refused, and so is going back to files that it did not
    work with. Drain the node, or add ``allow_disruption``.
  - >-
    Kubelet flags that can stop running pods are refused, such as ``hostname-override``, a lower ``max-pods`` or a
    larger ``kube-reserved``. Drain the node, or add ``allow_disruption``.
  - >-
    A change that would give the kubelet and its runtime different cgroup drivers is refused. Change both drivers in
    one run of ``apply``, and drain the node or add ``allow_disruption``.
  - >-
    Recovery from an interrupted change is checked for disruption like any other change, and waits for the node's
    turn in the rollout. If it is refused and you accept what is listed, add ``allow_disruption``.
  - >-
    A runtime that nothing on the node uses is left alone, even if a module or ``nodemend_runtime`` names it. The
    module fails with ``no-runtime``. Use ``registries``, which follows the runtime in use, or add ``activate:
    false`` to prepare the files.
  - >-
    A node is refused if a directory listing, program, unit, firewall or registry that its plan relied on changes
    before its turn. Run again.
minor_changes:
  - >-
    The plan warns when old MicroK8s will wait for a default route, and allows for that wait.
bugfixes:
  - >-
    A file that must be written in place stays whole on a full disk.
  - >-
    All 20 kept changes can be undone, and each is listed by what it changed.
  - >-
    Rolling back an interrupted change succeeds.
  - >-
    Recovery activates a daemon that has started on half-made files, as after a reboot.
