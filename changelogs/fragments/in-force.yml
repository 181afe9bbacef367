---
breaking_changes:
  - >-
    ``containerd_config`` now fails if containerd does not show a value in its place, even one that is false or was
    written already. It refuses a key that a flag beats, or that belongs to a disabled plugin. Correct or remove the
    key that the error names.
  - >-
    A new ``SystemdCgroup`` on containerd 2 also restarts a kubelet from 1.31, which asks for the driver only as it
    starts. Drain the node first, or add ``allow_disruption``. ``kubelet_args`` refuses a ``cgroup-driver`` that such
    a kubelet would ignore, so set it in containerd instead.
  - >-
    A change on CRI-O is undone unless its log shows that the reload succeeded. If its unit does not log to the
    journal, add ``prove=false``.
  - >-
    A containerd configuration below ``/usr`` is no longer edited. Start containerd with a copy in ``/etc``.
  - >-
    On containerd 2.2 and later, ``config_path`` is written if a registry relies on its default. That takes one restart.
minor_changes:
  - A setting that its daemon does not report is named in a ``not-proven`` finding.
  - >-
    Docker 28 with the containerd image store takes mirrors for any registry, ``fallback`` and a mirror's CA, in
    ``hosts.toml``. A CA goes into such a file if the registry has one.
  - One ``docker_daemon`` task can switch ``live-restore`` and restart Docker without stopping a container.
  - A CA may be a PKCS 7 bundle (``.p7b``), in each form that Windows exports.
  - A note lists the mirrors that an entry's ``mirrors`` replace.
  - Diagnosis finds a kubelet that still has the cgroup driver which containerd had before.
bugfixes:
  - >-
    ``containerd_config`` writes ``snapshotter`` and its neighbours where containerd 2 keeps them, and the listeners'
    keys where schema 4 has them.
  - >-
    A containerd 1.x file with no ``version`` gets ``[plugins.cri]`` tables, if a version would wake other settings.
    Comments in other encodings are accepted there, and kept.
  - >-
    ``docker_daemon`` checks more keys against ``docker info``, and allows ``runtimes`` beside ``--add-runtime``.
  - >-
    ``microk8s_args`` sets a variable above the line that uses it, and undoes a change that the launcher rewrites.
  - On k3s and RKE2, a containerd drop-in that overrides the pause image, ``config_path`` or a login is noticed.
  - >-
    Specifiers such as ``%N`` in units are expanded, and ``K3S_CONFIG_FILE`` beats ``--config``. Probes use dockerd's
    proxy flags, and the ``NO_PROXY`` entries that a k3s or RKE2 server adds.
  - >-
    ``ca_trust`` no longer reports a change where ``ca-bundle.crt`` is a plain file that no refresh reaches.
  - Adding a TOML table and removing it again leaves no blank line.
