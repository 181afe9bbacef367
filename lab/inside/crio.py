"""A stand-in for CRI-O. It serves a few CRI calls, runs no container, and pulls with the real skopeo.

skopeo is built on CRI-O's own image library, so it is the judge of registries.conf, certs.d and the auth files.
Like CRI-O, this keeps its configuration until SIGHUP, and `global_auth_file` until it is restarted.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import tomllib

VERSION = "1.33.0"
SOCKET = Path("/run/crio/crio.sock")
IMAGES = Path("/var/lib/crio-stand-in/images.json")
# What skopeo reads, by its place in the private view that each pull gets.
SOURCES = {
    "etc": Path("/etc/containers"),
    "home/.config/containers": Path("/root/.config/containers"),
    "home/.docker": Path("/root/.docker"),
}
RELOAD_SECONDS = 0.3


class PullError(Exception):
    pass


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, value: bytes | str | bool) -> bytes:
    if isinstance(value, bool):
        return bytes([number << 3, value])
    data = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2]) + _varint(len(data)) + data


def _text(message: bytes, *path: int) -> bytes:
    """A nested string, in messages whose fields are all strings or messages."""
    if not path:
        return message
    data = iter(message)
    for tag in data:
        size = shift = 0
        for byte in data:
            size, shift = size | (byte & 127) << shift, shift + 7
            if byte < 128:
                break
        value = bytes(next(data) for _ in range(size))
        if tag >> 3 == path[0]:
            return _text(value, *path[1:])
    return b""


def _image_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {"pause_image": "registry.k8s.io/pause:3.10"}
    for path in (Path("/etc/crio/crio.conf"), *sorted(Path("/etc/crio/crio.conf.d").rglob("*"))):
        if path.is_file():
            settings |= tomllib.loads(path.read_text()).get("crio", {}).get("image", {})
    return settings


def _registries_files() -> dict[str, bytes]:
    return {
        f"{place}/{path.relative_to(source)}": path.read_bytes()
        for place, source in SOURCES.items()
        for path in (*source.glob("registries.conf"), *source.glob("registries.conf.d/*"))
        if path.is_file()
    }


class Crio:
    def __init__(self, flags: dict[str, str]) -> None:
        self.settings = _image_settings() | flags
        self.registries_files = _registries_files()
        self.images: set[str] = set(json.loads(IMAGES.read_text())) if IMAGES.exists() else set()

    def reload(self) -> None:
        time.sleep(RELOAD_SECONDS)
        fresh = _image_settings()
        self.settings |= {key: fresh.get(key) for key in ("pause_image", "pause_image_auth_file")}
        self.registries_files = _registries_files()
        print("Configuration reload completed", flush=True)

    def _copy(self, image: str, options: list[str]) -> None:
        if image.partition("/")[0] in self.settings.get("insecure_registries", ()):
            options = [*options, "--src-tls-verify=false"]
        with tempfile.TemporaryDirectory() as view:
            for place, source in SOURCES.items():
                if source.is_dir():
                    shutil.copytree(source, f"{view}/{place}", ignore=shutil.ignore_patterns("registries.conf*"))
            for name, content in self.registries_files.items():
                Path(view, name).parent.mkdir(parents=True, exist_ok=True)
                Path(view, name).write_bytes(content)
            script = 'mount --bind "$0/etc" /etc/containers && HOME="$0/home" exec "$@"'
            skopeo = ["skopeo", "--insecure-policy", "copy", *options, f"docker://{image}", f"dir:{view}/image"]
            done = subprocess.run(
                ["unshare", "--mount", "sh", "-c", script, view, *skopeo],
                capture_output=True,
                text=True,
                timeout=60,
                check=False,
            )
        if done.returncode:
            raise PullError(done.stderr.partition('level=fatal msg="')[2].strip().removesuffix('"') or done.stderr)
        self._keep(self.images | {image})

    def _keep(self, images: set[str]) -> None:
        self.images = images
        IMAGES.write_text(json.dumps(sorted(images)))

    def _auth_file(self, *keys: str) -> list[str]:
        return [f"--src-authfile={self.settings[key]}" for key in keys if self.settings.get(key)][:1]

    def _image(self, name: str) -> bytes:
        return _field(1, _field(1, name) + _field(2, name) + _field(8, name == self.settings["pause_image"]))

    def status(self, _request: bytes) -> bytes:
        ready = _field(1, _field(1, "RuntimeReady") + _field(2, True))
        config = json.dumps({"sandboxImage": self.settings["pause_image"]})
        return _field(1, ready) + _field(2, _field(1, "config") + _field(2, config))

    def run_sandbox(self, _request: bytes) -> bytes:
        if self.settings["pause_image"] not in self.images:
            self._copy(self.settings["pause_image"], self._auth_file("pause_image_auth_file", "global_auth_file"))
        return _field(1, "stand-in")

    def pull(self, request: bytes) -> bytes:
        image, user, password = (_text(request, *path).decode() for path in ((1, 1), (2, 1), (2, 2)))
        self._copy(image, self._auth_file("global_auth_file") + ([f"--src-creds={user}:{password}"] if user else []))
        return _field(1, image)

    def image_status(self, request: bytes) -> bytes:
        name = _text(request, 1, 1).decode()
        return self._image(name) if name in self.images else b""

    def remove_image(self, request: bytes) -> bytes:
        self._keep(self.images - {_text(request, 1, 1).decode()})
        return b""

    def methods(self) -> dict[str, dict[str, Callable[[bytes], bytes]]]:
        return {
            "RuntimeService": {
                "Version": lambda _request: _field(1, "0.1.0") + _field(2, "cri-o") + _field(3, VERSION),
                "Status": self.status,
                "RunPodSandbox": self.run_sandbox,
                "ListContainers": lambda _request: b"",
                "ListPodSandbox": lambda _request: b"",
            },
            "ImageService": {
                "PullImage": self.pull,
                "ImageStatus": self.image_status,
                "RemoveImage": self.remove_image,
                "ListImages": lambda _request: b"".join(map(self._image, sorted(self.images))),
            },
        }


def _handler(method: Callable[[bytes], bytes]) -> Any:
    def handle(request: bytes, context: Any) -> bytes:
        try:
            return method(request)
        except PullError as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))
            raise

    return grpc.unary_unary_rpc_method_handler(handle)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--version", action="version", version=f"crio version {VERSION} (a stand-in)")
    for flag in ("--pause-image", "--pause-image-auth-file", "--global-auth-file"):
        parser.add_argument(flag, default=argparse.SUPPRESS)
    flags = vars(parser.parse_args())
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    for path in (SOCKET, IMAGES):
        path.parent.mkdir(parents=True, exist_ok=True)
    crio = Crio(flags)
    server = grpc.server(ThreadPoolExecutor(8))
    for service, methods in crio.methods().items():
        handlers = {name: _handler(method) for name, method in methods.items()}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(f"runtime.v1.{service}", handlers)])
    server.add_insecure_port(f"unix:{SOCKET}")
    server.start()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    while signal.sigwait({signal.SIGHUP}):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            crio.reload()


if __name__ == "__main__":
    main()
