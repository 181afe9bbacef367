"""What is asked of a node's proxy."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.names import Image
from ..._core.proxy_urls import ProxyUrl


@dataclass(frozen=True)
class WantedProxy:
    """What is left out stays as the node has it. With `absent`, what is named is taken away."""

    http: ProxyUrl | None = None
    https: ProxyUrl | None = None
    no_proxy: tuple[str, ...] = ()
    absent: bool = False
    only_if_different: bool = False  # a node that has all this gets no further entry and no edit
    unfilled: tuple[tuple[str, str], ...] = ()  # the references that masked logins have, by server
    # To prove with:
    registries: tuple[str, ...] = ()
    image: Image | None = None

    @property
    def urls(self) -> list[ProxyUrl]:
        return list(dict.fromkeys(url for url in (self.https, self.http) if url))
