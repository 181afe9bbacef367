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
UPGRADE_TO = Limit(200, "characters")
DIAGNOSIS = Limit(64 * _MIB, "bytes")
FINDINGS = Limit(5000, "findings")
CERTIFICATES = Limit(200, "certificates")
TRUSTED_CAS = Limit(200, "entries")
CA_ENDPOINTS = Limit(50, "servers")
ADDRESSES = Limit(16, "values")
PORT_RANGES = Limit(64, "values")
NO_PROXY = Limit(200, "entries")
PROXY_PROOFS = Limit(20, "registries")
PROXY_URL = Limit(4096, "characters")
PRELOADED = Limit(1000, "images")
ARCHIVE = Limit(64 * 1024 * _MIB, "bytes")
ARCHIVE_FILES = Limit(50000, "files")
ARCHIVE_DOCUMENTS = Limit(64 * _MIB, "bytes")

# What is read from a cluster
API_REPLY = Limit(32 * _MIB, "bytes")
API_PAGES = Limit(4000, "pages")
STUCK_PODS = Limit(150000, "waiting pods")  # the most pods that Kubernetes supports
POD_GROUPS = Limit(250, "groups of pods")
POD_PULLS = Limit(20, "pulls")
POD_SECRETS = Limit(20, "secrets")
POD_LOGINS = Limit(10, "logins")
SECRET_ENTRIES = Limit(1000, "entries")
POD_TEXT = Limit(2000, "characters")
POD_TEXTS = Limit(16 * _MIB, "bytes")

# What is read on a node
FILE = Limit(_MIB, "bytes")
NESTING = Limit(100, "levels")
ALIASED_VALUES = Limit(100000, "values")
IMPORTS = Limit(1000, "files")
DIRECTORY = Limit(10000, "entries")
TREE_FILES = Limit(50000, "files")
TREE_SIZE = Limit(64 * _MIB, "bytes")
LIKELY_FILES = Limit(5000, "files")
UNREAD_MIRRORS = Limit(10, "mirrors")
EXPORT_TRIALS = Limit(200, "trials")
LOOKS = Limit(16, "looks")
COMMAND_LINE = Limit(2 * _MIB, "bytes")
TRUST_BUNDLE = Limit(16 * _MIB, "bytes")
SANDBOX_PARTS = Limit(200, "items")
RESERVATIONS = Limit(65536, "addresses")
FIREWALL_RULES = Limit(50000, "rules")
LAST_WORDS = Limit(60, "lines")
START_TRIALS = Limit(60, "flags")
SLIPS = Limit(50, "slips")
STATE_FILES = Limit(2000, "files")
DATABASE = Limit(256 * _MIB, "bytes")
CRI_REPLY = Limit(16 * _MIB, "bytes")  # the kubelet's own limit
DOCKER_REPLY = Limit(64 * _MIB, "bytes")
