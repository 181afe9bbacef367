"""Nodes with each layout of the host's trust store.

Debian's is the image's own. RHEL's is CentOS 7's real update-ca-trust, p11-kit and roots, unpacked
on Debian. The others are stand-ins: short scripts that make the same files from the same sources.
SUSE's and Arch's use that p11-kit.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from . import conda
from .spec import Spec

_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
_LOCAL = "/usr/local/share/ca-certificates"
_SHIPPED = "/usr/share/ca-certificates"
_UPDATE = "/usr/sbin/update-ca-certificates"
_EXTRACT = "trust extract --overwrite --filter=ca-anchors --purpose=server-auth"

_P11_KIT = """
centos=$(echo /opt/centos/*/sysroot)
rm -r /etc/ca-certificates.conf /etc/ssl/certs
mkdir -p /opt/lib /usr/libexec /usr/share/pki
cp -a $centos/usr/lib64/pkcs11 /usr/lib64/
cp -a $centos/usr/lib64/libp11-kit.so* /opt/centos/lib/libffi.so.6* /opt/lib/
cp $centos/usr/lib64/libfreebl* /opt/lib/
cp -a $centos/usr/share/p11-kit /usr/share/
cp -a $centos/usr/share/pki/ca-trust-source /usr/share/pki/
for program in p11-kit trust; do
    printf '#!/bin/sh\\nLD_LIBRARY_PATH=/opt/lib exec %s "$@"\\n' \\
        $centos/usr/bin/$program >/usr/bin/$program
    chmod +x /usr/bin/$program
done
"""
_RHEL = """
rm /usr/sbin/update-ca-certificates
cp -a $centos/etc/pki /etc/
cp -a $centos/etc/ssl/certs /etc/ssl/
cp $centos/usr/bin/update-ca-trust /usr/bin/
mkdir -p /etc/pki/ca-trust/source/anchors /etc/pki/ca-trust/source/blacklist
update-ca-trust
"""
# This p11-kit knows only RHEL's source directory, so the stand-ins make that a link to their own.
_SUSE = """
mkdir -p /etc/pki/trust/anchors /etc/pki/ca-trust /var/lib/ca-certificates/pem
ln -s /etc/pki/trust /etc/pki/ca-trust/source
ln -s /var/lib/ca-certificates/pem /etc/ssl/certs
ln -s /var/lib/ca-certificates/ca-bundle.pem /etc/ssl/
update-ca-certificates
"""
_SUSE_UPDATE = f"""#!/bin/sh -e
cd /var/lib/ca-certificates
{_EXTRACT} --format=pem-directory-hash pem
{_EXTRACT} --format=java-cacerts java-cacerts
{_EXTRACT} --format=pem-bundle ca-bundle.pem
"""
_ARCH = f"""
rm {_UPDATE}
mkdir -p /etc/ca-certificates/trust-source/anchors /etc/ca-certificates/extracted
mkdir -p /etc/pki/ca-trust /etc/ssl/certs
ln -s /etc/ca-certificates/trust-source /etc/pki/ca-trust/source
ln -s /etc/ca-certificates/extracted/tls-ca-bundle.pem {_BUNDLE}
trust extract-compat
"""
_ARCH_EXTRACT = f"""#!/bin/sh -e
{_EXTRACT} --format=pem-bundle /etc/ca-certificates/extracted/tls-ca-bundle.pem
"""
_ALPINE_UPDATE = f"""#!/bin/sh -e
sed -n 's|^[^#!]|{_SHIPPED}/&|p' /etc/ca-certificates.conf | xargs -d '\\n' cat >{_BUNDLE}.new
find {_LOCAL} -maxdepth 1 -type f -exec cat {{}} + >>{_BUNDLE}.new
mv {_BUNDLE}.new {_BUNDLE}
"""
_FLATCAR_UPDATE = f"""#!/bin/sh -e
cd /etc/ssl/certs
openssl rehash .
cat *.[0-9] >bundle.new
mv bundle.new {_BUNDLE}
"""


@dataclass(frozen=True)
class Store:
    anchors: str
    suffix: str
    bundle: str
    refresh: str
    setup: str = ""
    scripts: dict[str, str] = field(default_factory=dict)

    def spec(self, files: dict[str, str] | None = None) -> Spec:
        volumes = []
        if _P11_KIT in self.setup:
            volumes.append(f"{conda.environment('centos-7-trust')}:/opt/centos:ro")
        files = self.scripts | (files or {})
        return Spec("containerd-1.6", files=files, setup=self.setup, units=(), volumes=volumes)


STORES = {
    "debian": Store(anchors=_LOCAL, suffix=".crt", bundle=_BUNDLE, refresh=_UPDATE),
    "centos": Store(
        anchors="/etc/pki/ca-trust/source/anchors",
        suffix=".crt",
        bundle="/etc/pki/tls/certs/ca-bundle.crt",
        refresh="update-ca-trust",
        setup=_P11_KIT + _RHEL,
    ),
    "suse": Store(
        anchors="/etc/pki/trust/anchors",
        suffix=".pem",
        bundle="/etc/ssl/ca-bundle.pem",
        refresh=_UPDATE,
        setup=_P11_KIT + _SUSE,
        scripts={_UPDATE: _SUSE_UPDATE},
    ),
    "arch": Store(
        anchors="/etc/ca-certificates/trust-source/anchors",
        suffix=".crt",
        bundle=_BUNDLE,
        refresh="trust extract-compat",
        setup=_P11_KIT + _ARCH,
        scripts={"/usr/libexec/p11-kit/trust-extract-compat": _ARCH_EXTRACT},
    ),
    "alpine": Store(
        anchors=_LOCAL,
        suffix=".crt",
        bundle=_BUNDLE,
        refresh=_UPDATE,
        setup="touch /etc/alpine-release",
        scripts={_UPDATE: _ALPINE_UPDATE},
    ),
    "flatcar": Store(
        anchors="/etc/ssl/certs",
        suffix=".pem",
        bundle=_BUNDLE,
        refresh=_UPDATE,
        setup=f"mkdir /etc/flatcar; {_UPDATE}",
        scripts={_UPDATE: _FLATCAR_UPDATE},
    ),
}
GENERATED = (
    "/etc/ssl/certs",
    "/etc/pki/ca-trust/extracted",
    "/etc/ca-certificates/extracted",
    "/var/lib/ca-certificates",
)
