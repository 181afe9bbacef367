---
breaking_changes:
  - >-
    The transport ``detect`` no longer turns verification off for an unknown issuer. It refuses, and prints a
    command with ``nodemend_ca_fingerprint``. Give ``nodemend_ca`` or ``nodemend_ca_fingerprint``, or keep the old
    result with ``nodemend_transport=unverified``. Nodes that are unverified stay so until they get a CA.
  - >-
    A proof moves no tag, and removes the image that it pulled. The pause image is still pulled if the node lacks
    it. If you relied on ``image`` to pre-pull, pull it in a task of your own.
  - >-
    A change is refused if the node could then no longer pull the image of a running container or the pause image,
    also when the cause is removing one of the host's CAs. So is a rollback or a ``containerd_config`` that leads to
    a pause image which the node lacks and cannot pull. Move those pods first, or add ``allow_disruption``.
  - >-
    containerd 1.5 to 1.6.8 with no ``config_path`` gets legacy tables, since ``config_path`` would end plain HTTP
    to registries on localhost. For ``hosts.toml``, upgrade containerd, or give ``method: hosts`` with
    ``allow_disruption``.
  - >-
    On containerd 2.1 or later, an edit that would switch off an image verifier or a transfer setting is refused.
    Add ``login_store: kubelet`` to logins, or add ``allow_disruption``.
  - >-
    A registry that is down, and that the run does not change, is only a warning. A run that changes nothing and
    finds every registry down is still refused. To fail on such a registry, run ``diagnose`` with it named.
  - >-
    A migration is refused if it would make a mirror work that never did because it ends in a lone ``/``. Give that
    registry its ``mirrors``, or add ``allow_disruption``.
  - >-
    On Docker 28 with the containerd image store, an insecure or loopback mirror of Docker Hub is refused without
    ``allow_disruption``, since Docker then stops verifying Docker Hub. Have the host trust the mirror's CA, or use
    an ``http://`` URL, which no longer gets an insecure entry there.
  - >-
    ``transport: https`` is refused on Docker, and on CRI-O before 1.35, for a name that resolves to loopback or
    into an insecure range, where it had no effect. Take the range out, and list by name the registries that need
    it.
  - >-
    On k3s and RKE2 with ``embedded-registry``, adding or removing a key of ``mirrors`` is refused, and ``mirrors:
    []`` keeps the key. Add ``allow_disruption`` if you mean to start or end the sharing of images.
  - >-
    An image name that is only a registry, such as ``registry.test:5000``, is refused. Give it as
    ``nodemend_registry``.
  - >-
    An image with no registry in its name no longer changes Docker Hub's transport or CA. If you mean Docker Hub,
    write ``docker.io/`` before the name.
minor_changes:
  - >-
    Registries have the new fields ``ca_fingerprint`` and ``login_store``, as options, variables and survey
    questions.
  - >-
    A rollback warns if the registry refuses the login that it restores.
bugfixes:
  - >-
    A ``hosts.toml`` whose ``host`` table has a CA that its ``server`` lacks no longer fails a proof.
  - >-
    On containerd 1, a pause image that the node already had is pinned against garbage collection.
