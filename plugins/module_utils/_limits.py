"""How large each input may be. docs/reference/limits.md lists these."""

_MIB = 1024 * 1024


class Limit:
    def __init__(self, most: int, unit: str) -> None:
        self.most = most
        self.unit = unit

    def __str__(self) -> str:
        if self.unit == "bytes":
            return f"{self.most // _MIB} MiB"
        return f"{self.most} {self.unit}"


# What an operator gives
REGISTRIES = Limit(1000, "entries")
MIRRORS = Limit(5000, "mirrors")
SETTINGS = Limit(5000, "values")
WORDS = Limit(5000, "items")
TEXT = Limit(_MIB, "bytes")
ERROR_TEXT = Limit(10 * _MIB, "bytes")
DIAGNOSED = Limit(100, "images and registries")
CERTIFICATES = Limit(200, "certificates")
TRUSTED_CAS = Limit(200, "entries")
CA_ENDPOINTS = Limit(50, "servers")
ADDRESSES = Limit(16, "values")
PORT_RANGES = Limit(64, "values")

# What is read on a node
FILE = Limit(_MIB, "bytes")
NESTING = Limit(100, "levels")
ALIASED_VALUES = Limit(100000, "values")
IMPORTS = Limit(1000, "files")
DIRECTORY = Limit(10000, "entries")
TREE_FILES = Limit(50000, "files")
TREE_SIZE = Limit(64 * _MIB, "bytes")
LOOKS = Limit(16, "looks")
COMMAND_LINE = Limit(2 * _MIB, "bytes")
TRUST_BUNDLE = Limit(16 * _MIB, "bytes")
FIREWALL_RULES = Limit(50000, "rules")
CRI_REPLY = Limit(16 * _MIB, "bytes")  # the kubelet's own limit
DOCKER_REPLY = Limit(64 * _MIB, "bytes")
