"""The names that people give registries.yaml."""

from __future__ import annotations

LOOKALIKE_PATHS = (
    "/etc/rancher/k3s/registries.yaml",
    "/etc/rancher/k3s/registries.yml",
    "/etc/rancher/k3s/registry.yaml",
    "/etc/rancher/k3s/registry.yml",
    "/etc/rancher/rke2/registries.yaml",
    "/etc/rancher/rke2/registries.yml",
    "/etc/rancher/rke2/registry.yaml",
    "/etc/rancher/rke2/registry.yml",
    "/etc/rancher/registries.yaml",
    "/etc/rancher/registries.yml",
    "/etc/rancher/registry.yaml",
    "/etc/rancher/registry.yml",
)
