#!/bin/sh
# Turns a Debian root file system into a node that boots quickly and starts no runtime by itself.
set -eu

# A privileged node shares the host's kernel, devices and clock.
systemctl mask getty.target getty-static.service console-getty.service getty@.service \
    systemd-udevd.service systemd-udev-trigger.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount \
    systemd-sysctl.service systemd-modules-load.service modprobe@.service systemd-timesyncd.service \
    systemd-random-seed.service systemd-pstore.service systemd-remount-fs.service \
    sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount e2scrub_reap.service timers.target

# No test needs these, and each would cost every boot a process.
systemctl mask systemd-logind.service systemd-sysusers.service ldconfig.service systemd-update-done.service \
    systemd-journal-catalog-update.service systemd-journal-flush.service systemd-update-utmp.service \
    systemd-update-utmp-runlevel.service systemd-tmpfiles-setup-dev.service systemd-tmpfiles-setup-dev-early.service \
    dev-hugepages.mount sys-fs-fuse-connections.mount

for unit in containerd docker docker.socket docker-registry nginx squid firewalld ufw nftables ssh; do
    systemctl disable "$unit" 2>/dev/null || true
done
systemctl set-default multi-user.target

# sshd runs once for each connection, on the standard streams of `podman exec`.
echo 'd /run/sshd 0755' >/etc/tmpfiles.d/lab.conf
echo 'AuthorizedKeysFile /opt/lab/ssh/key.pub' >/etc/ssh/sshd_config.d/lab.conf
useradd --create-home --shell /bin/bash ops
echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops

mkdir -p /opt/cni /etc/cni/net.d /etc/docker
ln -s /usr/lib/cni /opt/cni/bin
: >/etc/machine-id
