"""The snap's places. Paths go through `current`, since a refresh ends a revision."""

from __future__ import annotations

MICROK8S_SNAPS = ("/snap/microk8s/current", "/var/lib/snapd/snap/microk8s/current")
MICROK8S_DATA = "/var/snap/microk8s/current"
MICROK8S_COMMON = "/var/snap/microk8s/common"
MICROK8S_LIBRARY = "actions/common/utils.sh"  # below the snap's root
