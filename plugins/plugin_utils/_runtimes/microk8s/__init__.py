"""MicroK8s, which generates its containerd's configuration from a template."""
