"""How a call to a daemon fails."""


class ClientError(Exception):
    """No usable answer: the daemon cannot be reached, took too long, or sent a malformed reply."""


class NoAnswer(ClientError):
    """The daemon has stopped answering, as opposed to being slow with a pull."""


class DaemonError(ClientError):
    """The daemon answered with an error. The text is its own."""


class MalformedReply(ClientError):
    """The peer broke its protocol, or one of our size limits."""
