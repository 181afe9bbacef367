"""How the files of the CAs that we install are named."""

import re

# A file's name ends in this many digits of its certificate's SHA-256.
ANCHOR_DIGITS = 16
# Search a path with this. Its one group holds the digits.
ANCHOR_PATH = re.compile(rf"/nodemend[^/]*_([0-9a-f]{{{ANCHOR_DIGITS}}})\.\w+$")
