"""What can be had of AWX: its collection, a stand-in for its API, and its way of running jobs.

The stand-in follows the rules in the source of AWX 24.6.1, for the objects that we use.
"""

from .api import Api, serve
from .collection import collections_path
from .errors import Rejected
from .jobs import Job, run
from .launches import Launch

__all__ = ["Api", "Job", "Launch", "Rejected", "collections_path", "run", "serve"]
