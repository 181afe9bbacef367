---
# `make dist REPOSITORY=URL` adds the addresses that Galaxy needs.
namespace: nodemend
name: k8s
version: 0.1.0
readme: README.md
authors:
  - The nodemend maintainers
description: >-
  Mend Kubernetes nodes that cannot pull images or start pods, prove it with a real pull, or put everything back
license:
  - GPL-3.0-or-later
tags:
  - containerd
  - docker
  - infrastructure
  - kubernetes
  - linux
  - registry
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - awx/configure.yml  # it needs awx.awx, and sets up a project that is the repository itself
  - collections
  - dist
  - lab
  - molecule
  - playbooks/collections
  - pyproject.toml
  - scripts
  - tests
