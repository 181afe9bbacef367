"""The labels that the kubelet gives its containers, on any runtime."""

from typing import Dict, Optional


def pod_name(labels: Dict[str, str]) -> Optional[str]:
    if "io.kubernetes.pod.name" not in labels:
        return None
    return f"{labels.get('io.kubernetes.pod.namespace', 'default')}/{labels['io.kubernetes.pod.name']}"
