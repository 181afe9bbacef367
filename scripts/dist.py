"""Build the tarball for Galaxy, which must know the address of the repository.

Only files that git tracks go in, so an inventory or a report in the checkout is never published.
"""

from __future__ import annotations

import argparse
import posixpath
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parents[1]
WEB_ADDRESS = re.compile(r"https?://[\w.-]+(:\d+)?(/[\w.~%+-]+)+/?")
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)\s]+(?=\))")


def repository_address(text: str) -> str:
    if not WEB_ADDRESS.fullmatch(text):
        raise argparse.ArgumentTypeError(
            "give the repository's web address with no login in it, "
            "such as https://git.example.org/OWNER/nodemend"
        )
    return text.removesuffix("/").removesuffix(".git")


def copy_tracked_files(copy: Path) -> None:
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=CHECKOUT, text=True)
    for name in listing.split("\0")[:-1]:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(CHECKOUT / name, copy / name, follow_symlinks=False)


def add_addresses(galaxy_file: Path, repository: str, files_url: str) -> None:
    metadata = yaml.safe_load(galaxy_file.read_text())
    metadata["repository"] = repository
    metadata["documentation"] = f"{files_url}/README.md"
    metadata["issues"] = f"{repository}/issues"
    galaxy_file.write_text(yaml.safe_dump(metadata))


def make_links_absolute(copy: Path, files_url: str) -> None:
    """Galaxy shows each README on a page of its own, from which a relative link leads nowhere."""
    for readme in [copy / "README.md", *copy.glob("roles/*/README.md")]:
        folder = readme.parent.relative_to(copy).as_posix()
        readme.write_text(with_absolute_links(readme.read_text(), folder, files_url))


def with_absolute_links(page: str, folder: str, files_url: str) -> str:
    def absolute(link: re.Match[str]) -> str:
        return f"{files_url}/{posixpath.normpath(posixpath.join(folder, link[0]))}"

    return RELATIVE_LINK.sub(absolute, page)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", metavar="REPOSITORY", type=repository_address)
    parser.add_argument("--files-url", help="where its files are shown (REPOSITORY/blob/HEAD)")
    parser.add_argument("--output", type=Path, default=CHECKOUT / "dist")
    arguments = parser.parse_args()
    files_url = (arguments.files_url or f"{arguments.repository}/blob/HEAD").removesuffix("/")

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        copy_tracked_files(copy)
        add_addresses(copy / "galaxy.yml", arguments.repository, files_url)
        make_links_absolute(copy, files_url)
        build = ["ansible-galaxy", "collection", "build", "--force"]
        return subprocess.call([*build, f"--output-path={arguments.output}", copy])


if __name__ == "__main__":
    sys.exit(main())
