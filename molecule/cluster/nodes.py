"""A kubeadm cluster whose nodes do not trust the private CA."""

from lab import cluster

NODES = cluster.specs()


def prepare(lab, nodes):
    cluster.form(nodes)
