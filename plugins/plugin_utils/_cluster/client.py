"""The official `kubernetes` client, which is imported only here and only when it is needed.

It does the logging in, TLS and proxies. Its models are left out: they differ between its releases,
and take several times the memory of plain JSON.
"""

from __future__ import annotations

import logging
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...module_utils import _limits as limits
from .._core import libraries
from .._core.findings import BadInput
from .kubeconfig import Credentials


class NoReply(Exception):
    """The text says why, and has no credential in it."""


class Untrusted(NoReply):
    """The server's certificate does not verify."""


class Client:
    def __init__(self, credentials: Credentials, timeout: int) -> None:
        libraries.require("kubernetes")
        from kubernetes.client import ApiClient, Configuration
        from kubernetes.config import kube_config

        self._timeout = timeout
        self._configuration = Configuration()
        # The client writes keys to files and removes them at exit, which a fork never reaches.
        with tempfile.TemporaryDirectory() as folder, _as_bad_input():
            try:
                kube_config.load_kube_config_from_dict(
                    credentials.as_kubeconfig(),
                    client_configuration=self._configuration,
                    persist_config=False,
                    temp_file_path=folder,
                )
                context = _tls_context(self._configuration)
            finally:
                kube_config._cleanup_temp_files()
            self._configuration.ssl_ca_cert = None
            self._configuration.cert_file = self._configuration.key_file = None
            self._pool = ApiClient(self._configuration).rest_client.pool_manager
        self._pool.connection_pool_kw["ssl_context"] = context

    def request(
        self, method: str, target: str, body: str | None, content_type: str
    ) -> tuple[int, bytes]:
        """Return the status and the content, of which no more than just over the limit is read."""
        from urllib3.exceptions import HTTPError

        headers = {"Accept": "application/json", "User-Agent": "nodemend"}
        if body is not None:
            headers["Content-Type"] = content_type
        for login in self._configuration.auth_settings().values():
            headers[login["key"]] = login["value"].strip()
        try:
            reply = self._pool.request(
                method,
                self._configuration.host + target,
                body=body,
                headers=headers,
                timeout=self._timeout,
                retries=False,
                preload_content=False,
            )
            return reply.status, reply.read(limits.API_REPLY.most + 1)
        except HTTPError as error:
            raise _no_reply(error) from None
        except ValueError:  # its text quotes the header
            message = "The cluster's token has characters that no token can have."
            raise BadInput(message, "Copy it again, as one line.") from None


def _tls_context(configuration: Any) -> ssl.SSLContext:
    from urllib3 import disable_warnings
    from urllib3.exceptions import InsecureRequestWarning

    context = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # older kubeadm's certificates fail that
    if configuration.cert_file:
        # Without a password, an encrypted key would ask the terminal for one.
        context.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
    if not configuration.verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        disable_warnings(InsecureRequestWarning)  # the operator's kubeconfig asks for this
    return context


@contextmanager
def _as_bad_input() -> Iterator[None]:
    """Refuse credentials that do not load. If a plugin fails, the client only logs that."""
    failures: list[logging.LogRecord] = []

    def keep(record: logging.LogRecord) -> bool:
        failures.append(record)
        return False

    fix = "Make sure that `kubectl get nodes` works with them on the controller."
    logging.getLogger().addFilter(keep)
    try:
        yield
    except Exception as error:  # the client has no class for these, and their texts may quote keys
        message = f"The cluster's certificates or login cannot be loaded ({type(error).__name__})."
        raise BadInput(message, fix) from None
    finally:
        logging.getLogger().removeFilter(keep)
    if any(record.levelno >= logging.ERROR for record in failures):
        raise BadInput("The program that the kubeconfig names for its login has failed.", fix)


def _no_reply(error: BaseException) -> NoReply:
    while error.__cause__ or error.__context__:
        error = error.__cause__ or error.__context__ or error
    if isinstance(error, ssl.SSLCertVerificationError):
        return Untrusted(error.verify_message)
    return NoReply(getattr(error, "strerror", None) or type(error).__name__)
