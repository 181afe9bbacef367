---
# The image that AWX needs to run nodemend: `ansible-builder build --tag IMAGE`. See docs/guides/awx.md.
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19,<2.20
  ansible_runner:
    package_pip: ansible-runner
  python: requirements.txt
  system:
    - openssh-clients
    - sshpass
