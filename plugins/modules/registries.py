#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: registries
short_description: Set how a node reaches image registries, on whichever runtime it has
description:
  - Finds the runtime that the kubelet uses, makes the smallest edit, activates it with the least disruption and proves
    it. If anything fails, everything is put back. The whole list is one transaction.
  - A field that is left out stays as the node has it, and a registry that is not named is reached as before.
notes:
  - Certificates and logins belong to a host. Give them once, and they also serve that host as another registry's
    mirror. A list that gives one host two different CAs or logins is refused.
  - A registry that is given a transport, a certificate or a mirror keeps the mirrors that it had at that moment, and no
    longer follows V(*).
version_added: 0.1.0
author: []
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.change
  - nodemend.k8s._common.disruption
  - nodemend.k8s._common.prove
  - nodemend.k8s._common.runtime
options:
  exclusive:
    description:
      - V(true) also takes away every registry that O(registries) does not list, as if it were listed as absent.
      - The hosts of a listed registry's mirrors stay, and so does what a distribution comes with. A list that keeps
        no registry is refused.
    type: bool
    default: false
  pause_image:
    description:
      - The sandbox image, as M(nodemend.k8s.pause_image) takes it. It is set in the same transaction, with one restart.
      - Its registry's transport, CA and login are those in O(registries), or else those that the node has.
    type: str
  registries:
    description: Up to 1,000 registries. Required unless O(pause_image) is given.
    type: list
    elements: dict
    suboptions:
      name:
        description:
          - C(host) or C(host:port), as image references spell it. Case, a scheme and a trailing slash are forgiven.
          - V(*) stands for every registry with no settings of its own, and takes only mirrors and fallback.
          - V(index.docker.io), V(registry-1.docker.io) and V(registry.hub.docker.com) all mean V(docker.io).
        type: str
        required: true
      state:
        description:
          - V(absent) takes away all of this registry's settings, whoever wrote them. The hosts of its mirrors keep
            their logins. If an image in use could then no longer be pulled, this needs O(allow_disruption).
          - V(unmanaged) neither changes nor proves the registry, and keeps O(exclusive) from taking it away.
        type: str
        choices: [present, absent, unmanaged]
        default: present
      image:
        description: An image to prove with. No tag on the node moves, and the image is not left there. Without one,
          the runtime is asked for an image that cannot exist.
        type: str
      transport:
        description:
          - V(https) verifies the certificate, and takes away V(http) or V(unverified).
          - V(detect) keeps a setting that works, and otherwise takes HTTPS or plain HTTP. It never turns verification
            off, and never takes plain HTTP for a registry that has a CA or a login.
          - Docker and CRI-O have one switch for V(http) and V(unverified).
        type: str
        choices: [https, http, unverified, detect]
      ca:
        description: A CA or a list of them, each as PEM text or the path of a file on the controller.
          It replaces the CAs that this registry had.
        type: raw
      ca_fingerprint:
        description:
          - The SHA-256 fingerprint of a certificate that the node holds, or else that the registry presents. It is
            trusted for this registry alone. With a CA given, it picks one certificate out of those.
        type: str
      client_cert:
        description: A client certificate, as PEM text or a path on the controller.
        type: str
      client_key:
        description: Its unencrypted key, as PEM text or a path on the controller.
        type: str
      username:
        description: The login's user name. A node's login serves every pod on that node.
        type: str
      password:
        description: Its password. Given alone, it is for the user that the node has.
        type: str
      login_store:
        description:
          - V(kubelet) keeps the login in the kubelet's C(config.json). That takes no restart, and leaves the image
            verifiers of containerd 2.1 in force. It serves neither the pause image nor this host as a mirror.
        type: str
        choices: [runtime, kubelet]
        default: runtime
      reuse:
        description:
          - Takes these from wherever the node has them for this host, such as a table that the runtime ignores,
            another runtime's files or root's C(docker login). Only files that root alone can write count.
        type: list
        elements: str
        choices: [login, client_cert]
      remove:
        description:
          - Settings to take away.
          - V(path) is a path in the URL at which the registry itself is asked.
          - V(digests_only) gives a host in C(hosts.toml) the capability C(resolve), so that it is asked for tags.
        type: list
        elements: str
        choices: [login, ca, client_cert, path, digests_only]
      fallback:
        description: V(false) never goes to the registry itself, only to its mirrors. V(true) undoes that.
        type: bool
      mirrors:
        description: The mirrors to try before the registry itself, in order. An empty list takes them away. A mirror
          that needs only its URL may be given as that URL.
        type: list
        elements: dict
        suboptions:
          url:
            description: The API root. V(https://mirror.test) means V(https://mirror.test/v2), and the Harbor project
              C(hub) is V(https://harbor.test/v2/hub).
            type: str
            required: true
          transport:
            description: V(unverified) skips the check of its certificate. The URL's scheme chooses between HTTP and
              HTTPS.
            type: str
            choices: [https, http, unverified]
          ca:
            description: A CA or a list of them, each as PEM text or the path of a file on the controller.
            type: raw
          client_cert:
            description: A client certificate, as PEM text or a path on the controller.
            type: str
          client_key:
            description: Its unencrypted key, as PEM text or a path on the controller.
            type: str
          username:
            description: The login's user name. A node's login serves every pod on that node.
            type: str
          password:
            description: Its password. Given alone, it is for the user that the node has.
            type: str
          ca_fingerprint:
            description: The SHA-256 fingerprint of a certificate that the node holds, or that the mirror presents.
            type: str
          reuse:
            description:
              - Takes these from wherever the node has them for this host, such as a table that the runtime ignores,
                another runtime's files or root's C(docker login). Only files that root alone can write count.
            type: list
            elements: str
            choices: [login, client_cert]
          remove:
            description:
              - Settings to take away.
              - V(digests_only) gives a host in C(hosts.toml) the capability C(resolve), so that it is asked for tags.
            type: list
            elements: str
            choices: [login, ca, client_cert, digests_only]
      runtimes:
        description: Apply this entry only on these runtimes. V(containerd) covers MicroK8s, k3s and RKE2 too.
          A name may appear once for each runtime.
        type: list
        elements: str
        choices: [containerd, crio, docker, k3s, microk8s, rke2]
"""

EXAMPLES = r"""
- name: Pull from a plain HTTP registry, and prove it
  nodemend.k8s.registries:
    registries:
      - name: registry.test:5000
        transport: http
        image: registry.test:5000/app:1

- name: Use a private Harbor, and its proxy cache for Docker Hub
  nodemend.k8s.registries:
    registries:
      - name: harbor.test
        ca: files/ca.pem
        username: robot$nodes
        password: "{{ vault_harbor }}"
      - name: docker.io
        runtimes: [containerd]
        mirrors:
          - url: https://harbor.test/v2/hub
        fallback: false

- name: Take a registry's settings away
  nodemend.k8s.registries:
    registries:
      - name: registry.test:5000
        state: absent
"""

RETURN = r"""
status:
  description: One of V(ok), V(changed), V(would_change), V(pending), V(refused), V(restored) and V(failed).
  returned: always
  type: str
  sample: changed
change:
  description: The id to give to M(nodemend.k8s.rollback).
  returned: always
  type: str
  sample: 20261225-070000-9f3a
runtime:
  description: The runtime that the change was for. Several are joined by commas.
  returned: always
  type: str
  sample: containerd
proof:
  description: The weakest of the proofs, which is V(pulled), V(reached) or V(none).
  returned: always
  type: str
  sample: pulled
pods_start:
  description: Whether a trial pod started, or V(null) if none was tried.
  returned: always
  type: bool
pods_start_reason:
  description: Why the trial pod failed, or why there was none.
  returned: always
  type: str
files:
  description: The files that were written or removed.
  returned: always
  type: list
  elements: str
actions:
  description: What was reloaded, restarted or run.
  returned: always
  type: list
  elements: str
  sample: [restart containerd.service]
findings:
  description: Notes, warnings and errors, each with C(code), C(severity), C(message), C(evidence) and C(fix).
  returned: always
  type: list
  elements: dict
registries:
  description: How the node now reaches each registry that has settings.
  returned: success
  type: dict
  sample: {"registry.test:5000": "http"}
pause_image:
  description: The pause image that the node is now set to use.
  returned: success, if O(pause_image) is given
  type: str
  sample: harbor.test/k8s/pause:3.10
"""
