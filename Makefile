# Every target does its own set-up. See docs/contributing/testing.md.

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export LC_ALL := C.UTF-8

CHECKS := ruff mypy imports changelog ansible-lint unit
LAB_PACKAGES := aardvark-dns arch-test debian-archive-keyring fuse-overlayfs git gpg iptables libdistro-info-perl \
	mmdebstrap mount netavark openssh-client podman runc
SUDO := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=LC_ALL,NODEMEND_LAB_CACHE,NODEMEND_LAB_DEBIAN_MIRROR)
LAB := $(SUDO) env PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1 $(CURDIR)/.venv/bin/python -m lab

.PHONY: help demo bench check test $(CHECKS) sanity molecule venv lab-packages images lock

help:
	@echo "make demo      Mend a small lab of real nodes (needs root or sudo)"
	@echo "make check     Lint, types and unit tests (no root, no containers)"
	@echo "make test      Everything: check, ansible-test sanity and Molecule"
	@echo "make molecule  Molecule alone; SCENARIOS=name picks some"
	@echo "make images    Build the lab, for plain molecule commands"
	@echo "make bench     Time the main job against its targets"

bench: venv lab-packages
	@$(LAB) bench

demo: venv lab-packages
	@$(LAB) demo

check: venv
	@scripts/run-parts $(CHECKS)

test: venv
	@BESIDE_LAST="ansible-lint sanity" scripts/run-parts ruff mypy imports changelog unit images molecule

ruff: venv
	ruff check .
	ruff format --check .

mypy: venv
	mypy

imports: venv
	lint-imports

changelog: venv
	antsibull-changelog lint

ansible-lint: venv
	ANSIBLE_COLLECTIONS_PATH=$(CURDIR)/collections ansible-lint

unit: venv
	pytest --quiet --numprocesses=auto --maxprocesses=4 --dist=worksteal

sanity: venv
	scripts/sanity

molecule: images
	@$(LAB) test $(SCENARIOS)

venv:
	@scripts/make-venv

lab-packages:
	@scripts/install-packages $(LAB_PACKAGES)

images: venv lab-packages
	@$(LAB) images

lock: venv
	scripts/lock
