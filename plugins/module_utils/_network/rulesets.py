"""The host's own iptables rules."""

import re
from typing import TYPE_CHECKING, Dict, List

from .._commands import in_parallel, run, which

if TYPE_CHECKING:
    from .._protocol.network import RulesetFacts

_FILTER_TABLE = re.compile(r"^\*filter$.*?^COMMIT$", re.MULTILINE | re.DOTALL)
# These grow with the cluster, and hold its own policy, which is none of our business.
_CLUSTER_CHAIN = re.compile(r"(:|-A )(cali-|KUBE-(?!FORWARD))")
_API_OR_DNS = re.compile(
    r"default/kubernetes:https|kube-system/(kube-dns|rke2-coredns\S*):(dns|udp-53)\b"
)
# Calico and kube-router make such a chain for a policy that applies to a pod of this node.
_POLICY_CHAIN = re.compile(r"(?m)^:(cali-po-|KUBE-NWPLCY-(?!DEFAULT))")


def save_all() -> Dict[str, str]:
    """Return all the rules of each iptables program that has any."""
    programs = _programs()
    # With no table named, the legacy program lists those in use, and so loads no kernel module.
    listings = in_parallel(lambda program: run([f"{program}-save"]).stdout, programs)
    return {program: saved for program, saved in zip(programs, listings) if saved.strip()}


def _programs() -> List[str]:
    programs = []
    for name in ("iptables", "ip6tables"):
        variants = [program for program in (f"{name}-nft", f"{name}-legacy") if which(program)]
        programs += variants or [name]
    return programs


def cut_down(program: str, saved: str) -> "RulesetFacts":
    filter_table = _FILTER_TABLE.search(saved)
    filter_lines = filter_table.group().splitlines() if filter_table else []
    return {
        "program": program,
        "is_nft": _is_nft(program),
        "filter": [line for line in filter_lines if not _CLUSTER_CHAIN.match(line)],
        "services": [line for line in saved.splitlines() if _leads_to_api_or_dns(line)],
        "owners": [owner for owner in ("KUBE-SERVICES", "cali-") if f"\n:{owner}" in saved],
    }


def has_network_policy(saved: str) -> bool:
    return bool(_POLICY_CHAIN.search(saved))


def _is_nft(program: str) -> bool:
    if "nft" in program:
        return True
    if "legacy" in program:
        return False
    return "nf_tables" in run([program, "-V"]).stdout


def _leads_to_api_or_dns(rule: str) -> bool:
    return bool(_API_OR_DNS.search(rule)) and "no endpoints" not in rule
