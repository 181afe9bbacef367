"""The tarball of `make dist`, as Galaxy's own importer and ansible-doc see it.

molecule/packaging installs the same tarball, and mends real nodes with it.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]
REPOSITORY = "https://git.example.test/nodes/nodemend"
ROLES = sorted(path.parts[-3] for path in ROOT.glob("roles/*/meta/argument_specs.yml"))


def run(*command, cwd=ROOT, **env):
    return subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=1800,  # it runs beside the lab, at the lowest priority
    )


def output_of(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dist(*variables):
    return "make", "--assume-old=venv", "dist", *variables


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    before = output_of("git", "status", "--porcelain")
    output_of(*dist(f"REPOSITORY={REPOSITORY}.git", f"OUTPUT={folder}"))
    assert output_of("git", "status", "--porcelain") == before
    [built] = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def imported(tarball, tmp_path_factory):
    folder = tmp_path_factory.mktemp("import")
    attempts = folder / "attempts"
    attempts.touch()
    log = output_of(
        *(ROOT / ".venv-galaxy/bin/python", "-m", "galaxy_importer.main", tarball),
        cwd=folder,
        HOME=str(folder),
        PATH=f"{ROOT}/.venv-galaxy/bin:{os.defpath}",
        PYTHONPATH=str(Path(__file__).with_name("offline")),
        NODEMEND_TEST_ATTEMPTS=str(attempts),
    )
    result = json.loads((folder / "importer_result.json").read_text())
    return SimpleNamespace(log=log, attempts=attempts.read_text(), **result)


@pytest.fixture(scope="module")
def ansible_doc(tarball, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    with tarfile.open(tarball) as archive:
        archive.extractall(folder / "ansible_collections/nodemend/k8s")
    program = Path(sys.executable).with_name("ansible-doc")
    return lambda *words: output_of(program, *words, cwd=folder, ANSIBLE_COLLECTIONS_PATH=folder)


@pytest.mark.parametrize(
    "variables", [(), ("REPOSITORY=git@git.example.test:a/b",), ("REPOSITORY=https://me:pw@a/b",)]
)
def test_without_a_web_address_it_says_what_is_needed(variables):
    done = run(*dist(*variables))

    assert done.returncode == 2
    assert "the repository's web address" in done.stderr
    assert "me:pw" not in done.stderr


def test_the_importer_lints_it_offline_and_has_no_warning(imported):
    assert "ansible-lint run complete" in imported.log
    assert re.findall(r"(?m)^(?:WARNING|ERROR).*", imported.log) == []
    assert imported.attempts == ""
    assert imported.metadata["repository"] == REPOSITORY


def test_every_link_on_galaxys_pages_leads_to_a_file_of_the_repository(imported):
    pages = [imported.docs_blob["collection_readme"]["html"]]
    pages += [each["readme_html"] or "" for each in imported.docs_blob["contents"]]
    links = re.findall(r'href="([^"#]+)', "".join(pages))
    paths = [link.removeprefix(f"{REPOSITORY}/blob/HEAD/") for link in links]

    assert "docs/reference/variables.md" in paths
    assert [link for link in links if "://" not in link] == []
    assert [path for path in paths if "://" not in path and not (ROOT / path).exists()] == []


def test_galaxy_has_the_documentation_of_every_plugin_and_no_made_up_author(imported):
    kinds = ("module", "filter", "lookup")
    plugins = [each for each in imported.docs_blob["contents"] if each["content_type"] in kinds]
    authors = {str(each["doc_strings"]["doc"]["author"]) for each in plugins}

    # ansible-test takes only a GitHub handle or no author for a module. galaxy.yml has the authors.
    assert authors == {"[]", "The nodemend maintainers"}


def test_private_modules_come_last_in_the_list(ansible_doc):
    lines = ansible_doc("--list", "nodemend.k8s").splitlines()
    is_private = ["Private" in line for line in lines]

    assert is_private == sorted(is_private)
    assert is_private.count(False) == len(list(ROOT.glob("plugins/action/[a-z]*.py")))


def test_the_public_roles_lead_their_list_and_show_their_options(ansible_doc):
    names = [f"nodemend.k8s.{role}" for role in ROLES]
    listed = re.findall(r"nodemend\.k8s\.\w+", ansible_doc("--type=role", "--list", "nodemend.k8s"))
    shown = ansible_doc("--type=role", *names)

    assert listed[: len(names)] == names
    assert len(re.findall(r"(?m)^\W+nodemend_report_dir\b", shown)) == len(names)


def test_the_tarball_holds_the_collection_and_nothing_else(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()

    assert {member.name.split("/")[0] for member in members} == {
        *("MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "LICENSE"),
        *("execution-environment.yml", "fix-insecure-registry.yml", "requirements.txt"),
        *("awx", "changelogs", "docs", "meta", "playbooks", "plugins", "roles"),
    }
    assert [each.name for each in members if not (each.isfile() or each.isdir())] == []
    unwanted = re.compile(r"/\.|__pycache__|collections")
    assert [each.name for each in members if unwanted.search(each.name)] == []
