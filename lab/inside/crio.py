"""A stand-in for CRI-O. It serves a few CRI calls, runs no container, and pulls with real skopeo.

skopeo is built on CRI-O's own image library, so it is the judge of registries.conf, certs.d and the
auth files. Like CRI-O, this keeps its configuration until SIGHUP, and `global_auth_file` until it
is restarted.
"""

from __future__ import annotations

import argparse
import io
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
    if number < 128:
        return bytes([number])
    return bytes([number & 127 | 128]) + _varint(number >> 7)


def _read_varint(stream: io.BytesIO) -> int:
    [byte] = stream.read(1)
    if byte < 128:
        return byte
    return byte & 127 | _read_varint(stream) << 7


def _field(number: int, value: bytes | str | bool) -> bytes:
    """Encode one field of a protobuf message."""
    if isinstance(value, bool):
        return bytes([number << 3, value])
    data = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2]) + _varint(len(data)) + data


def _read_field(message: bytes, number: int) -> bytes:
    """Return one field of a message whose fields are all strings or messages."""
    stream = io.BytesIO(message)
    while stream.tell() < len(message):
        tag = _read_varint(stream)
        value = stream.read(_read_varint(stream))
        if tag >> 3 == number:
            return value
    return b""


def _requested_image(request: bytes) -> str:
    image_spec = _read_field(request, 1)
    return _read_field(image_spec, 1).decode()


def _image_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {"pause_image": "registry.k8s.io/pause:3.10"}
    for path in (Path("/etc/crio/crio.conf"), *sorted(Path("/etc/crio/crio.conf.d").rglob("*"))):
        if path.is_file():
            settings |= tomllib.loads(path.read_text()).get("crio", {}).get("image", {})
    return settings


def _registries_files() -> dict[str, bytes]:
    files = {}
    for place, source in SOURCES.items():
        for path in (source / "registries.conf", *source.glob("registries.conf.d/*")):
            if path.is_file():
                files[f"{place}/{path.relative_to(source)}"] = path.read_bytes()
    return files


def _skopeo_error(stderr: str) -> str:
    message = stderr.partition('level=fatal msg="')[2].strip().removesuffix('"')
    return message or stderr


class Crio:
    def __init__(self, flags: dict[str, str]) -> None:
        self.settings = _image_settings() | flags
        self.registries_files = _registries_files()
        self.images: set[str] = set()
        if IMAGES.exists():
            self.images.update(json.loads(IMAGES.read_text()))

    def reload(self) -> None:
        time.sleep(RELOAD_SECONDS)
        fresh = _image_settings()
        auth_file = fresh.get("pause_image_auth_file")
        if auth_file != self.settings.get("pause_image_auth_file") and auth_file:
            os.stat(auth_file)  # as in CRI-O, a missing one ends the reload before the registries
        for key in ("pause_image", "pause_image_auth_file"):
            self.settings[key] = fresh.get(key)
        self.registries_files = _registries_files()
        print("Configuration reload completed", flush=True)

    def _fill_view(self, view: Path) -> None:
        """Give skopeo today's certificates and logins, and the registries of the last reload."""
        not_registries = shutil.ignore_patterns("registries.conf*")
        for place, source in SOURCES.items():
            if source.is_dir():
                shutil.copytree(source, view / place, ignore=not_registries)
        for name, content in self.registries_files.items():
            (view / name).parent.mkdir(parents=True, exist_ok=True)
            (view / name).write_bytes(content)

    def _copy(self, image: str, options: list[str]) -> None:
        if image.partition("/")[0] in self.settings.get("insecure_registries", ()):
            options = [*options, "--src-tls-verify=false"]
        with tempfile.TemporaryDirectory() as view:
            self._fill_view(Path(view))
            script = 'mount --bind "$0/etc" /etc/containers && HOME="$0/home" exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", script, view]
            command += ["skopeo", "--insecure-policy", "copy", *options]
            command += [f"docker://{image}", f"dir:{view}/image"]
            skopeo = subprocess.run(
                command, capture_output=True, text=True, timeout=60, check=False
            )
        if skopeo.returncode != 0:
            raise PullError(_skopeo_error(skopeo.stderr))
        self._keep(self.images | {image})

    def _keep(self, images: set[str]) -> None:
        self.images = images
        IMAGES.write_text(json.dumps(sorted(images)))

    def _auth_file_options(self, *keys: str) -> list[str]:
        """Return skopeo's option for the first of these settings that is set."""
        for key in keys:
            if self.settings.get(key):
                return [f"--src-authfile={self.settings[key]}"]
        return []

    def _image(self, name: str) -> bytes:
        is_pinned = name == self.settings["pause_image"]
        return _field(1, _field(1, name) + _field(2, name) + _field(8, is_pinned))

    def version(self, _request: bytes) -> bytes:
        return _field(1, "0.1.0") + _field(2, "cri-o") + _field(3, VERSION)

    def status(self, _request: bytes) -> bytes:
        ready = _field(1, _field(1, "RuntimeReady") + _field(2, True))
        config = json.dumps({"sandboxImage": self.settings["pause_image"]})
        return _field(1, ready) + _field(2, _field(1, "config") + _field(2, config))

    def run_sandbox(self, _request: bytes) -> bytes:
        image = self.settings["pause_image"]
        if image not in self.images:
            self._copy(image, self._auth_file_options("pause_image_auth_file", "global_auth_file"))
        return _field(1, "stand-in")

    def list_nothing(self, _request: bytes) -> bytes:
        return b""

    def pull(self, request: bytes) -> bytes:
        image = _requested_image(request)
        auth = _read_field(request, 2)
        user = _read_field(auth, 1).decode()
        password = _read_field(auth, 2).decode()
        options = self._auth_file_options("global_auth_file")
        if user:
            options.append(f"--src-creds={user}:{password}")
        self._copy(image, options)
        return _field(1, image)

    def image_status(self, request: bytes) -> bytes:
        name = _requested_image(request)
        return self._image(name) if name in self.images else b""

    def remove_image(self, request: bytes) -> bytes:
        self._keep(self.images - {_requested_image(request)})
        return b""

    def list_images(self, _request: bytes) -> bytes:
        return b"".join(self._image(name) for name in sorted(self.images))

    def methods(self) -> dict[str, dict[str, Callable[[bytes], bytes]]]:
        return {
            "RuntimeService": {
                "Version": self.version,
                "Status": self.status,
                "RunPodSandbox": self.run_sandbox,
                "StopPodSandbox": self.list_nothing,
                "RemovePodSandbox": self.list_nothing,
                "ListContainers": self.list_nothing,
                "ListPodSandbox": self.list_nothing,
            },
            "ImageService": {
                "PullImage": self.pull,
                "ImageStatus": self.image_status,
                "RemoveImage": self.remove_image,
                "ListImages": self.list_images,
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
    parser.add_argument(
        "--version", action="version", version=f"crio version {VERSION} (a stand-in)"
    )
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
        service_handler = grpc.method_handlers_generic_handler(f"runtime.v1.{service}", handlers)
        server.add_generic_rpc_handlers([service_handler])
    server.add_insecure_port(f"unix:{SOCKET}")
    server.start()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    while signal.sigwait({signal.SIGHUP}):
        try:
            crio.reload()
        except (tomllib.TOMLDecodeError, OSError) as error:
            print(f"Unable to reload configuration: {error}", flush=True)


if __name__ == "__main__":
    main()
