---
breaking_changes:
  - >-
    A change that restarts a runtime or a kubelet is undone if a trial pod started before it and does not start after
    it, also with ``prove=false``. To change the cgroup driver, set it for both in one run of ``apply``.
  - >-
    In the ``pulls`` that ``diagnose`` returns, ``works`` is ``null`` when the daemon has not confirmed the verdict.
    Test it with ``is true`` or ``is false``, or set ``pull=true`` to have the runtime really pull.
  - >-
    An ``image`` that needs a login no longer refuses a node that has none, since pods may bring their own. The proof
    is then ``reached``, and ``diagnose`` gives a warning. If you rely on the refusal, assert that ``proof`` is
    ``pulled``.
  - >-
    ``diagnose`` starts and removes a sandbox, and runs the kubelet's credential providers for the images that it
    tests. Set ``prove=false`` to leave the sandbox out.
major_changes:
  - >-
    Every result has ``pods_start``. ``diagnose`` also finds a kubelet or runtime that keeps being restarted, a sandbox
    that the kubelet keeps failing to create, a registry of the inventory that does not work, and a pasted error that
    the node still logs.
bugfixes:
  - >-
    A pull is said to work only if the daemon confirms it, and a node is not refused for a failure of nodemend's own
    probe that the runtime does not share.
  - >-
    A registry's answer counts as one however it is worded, and a missing token service is no longer taken for one.
  - >-
    On containerd, a route with mirrors or with both schemes is proven without an ``image``, from the daemon's journal.
  - >-
    A plain HTTP registry is detected behind a proxy that opens tunnels only to port 443, and squid's own refusal is
    not taken for a missing login.
  - >-
    Logins under a wildcard or a path in the kubelet's ``config.json``, and those of its credential providers, are used
    as the kubelet uses them.
  - >-
    Hosts that containerd 2 skips because they are written inline are reported, and mended. A ``hosts.toml`` that
    crashes containerd 1 is reported without asking the daemon.
  - >-
    A wrong clock on the node is named as the cause, and an entry for another port of the same host is not.
