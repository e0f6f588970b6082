"""Asks a Linux distribution's package manager about files."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wheelkit.host.provenance.package import (
    Package,
    existing,
    files_under,
    named_like_licences,
    names_in,
    purl,
    text_of,
)

_COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")
_NEVER_PACKAGED = ("/home/", "/root/", "/tmp/", "/var/tmp/")
_DPKG_FIELD = re.compile(r"^([\w-]+): (.*)$", re.M)
_RPM_FORMAT = "%{NAME}\t%{VERSION}-%{RELEASE}\t%{ARCH}\t%{EPOCH}\t%{LICENSE}\n"


def _maybe_packaged(files: Sequence[Path]) -> list[Path]:
    """Leaves out the files in folders that belong to users, where no distribution installs."""
    return [file for file in files if not str(file).startswith(_NEVER_PACKAGED)]


def dpkg_owners(files: Sequence[Path]) -> Iterator[tuple[Path, Package]]:
    """Yield each file that dpkg installed, with its package.

    `dpkg-query` reads the same database, but takes longer than a small repair.
    """
    files = _maybe_packaged(files)
    if not files:
        return
    database = Path(os.environ.get("DPKG_ADMINDIR") or "/var/lib/dpkg")
    status = text_of(database / "status")
    for file, full_name in _dpkg_package_names(files, database / "info"):
        if package := _dpkg_package(status, full_name):
            yield file, package


def _dpkg_package_names(files: Sequence[Path], folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield each file that a list in the folder has, with its package, such as zlib1g:amd64."""
    spellings = {os.fsencode(path): file for path, file in _spellings(files).items()}
    for listing in _likeliest_first(names_in(folder, ".list"), files):
        with suppress(OSError):
            installed = (folder / listing).read_bytes().split(b"\n")
            found = {spellings[path] for path in spellings.keys() & installed}
            yield from ((file, listing.removesuffix(".list")) for file in sorted(found))
            spellings = {path: file for path, file in spellings.items() if file not in found}
        if not spellings:
            return


def _likeliest_first(listings: list[str], files: Sequence[Path]) -> list[str]:
    """Debian names a library's package after it, as libbz2-1.0 is after libbz2.so.1.0."""
    stems = tuple(file.name.partition(".")[0].lower() for file in files)
    return sorted(listings, key=lambda listing: not listing.startswith(stems))


def _dpkg_package(status: str, full_name: str) -> Package | None:
    """Return a package of dpkg's status file, which has a paragraph of fields for each."""
    name, _, arch = full_name.partition(":")
    for paragraph in status.split("\n\n"):
        if not paragraph.startswith(f"Package: {name}\n"):
            continue
        fields = dict(_DPKG_FIELD.findall(paragraph))
        own_arch = fields.get("Architecture", "")
        is_removed = fields.get("Status", "").endswith((" not-installed", " config-files"))
        if arch in ("", own_arch) and not is_removed:
            version = fields.get("Version", "")
            url = purl("deb", _distribution(), name, version, {"arch": own_arch})
            return Package(name, version, url, licence_files=_debian_licences(name))
    return None


def _debian_licences(package: str) -> tuple[Path, ...]:
    """Return a package's copyright file, and the common licences that it points to."""
    copyright_file = Path("/usr/share/doc", package, "copyright")
    common = [Path(path) for path in _COMMON_LICENCE.findall(text_of(copyright_file))]
    return existing([copyright_file, *common])


def rpm_owners(files: Sequence[Path]) -> Iterator[tuple[Path, Package]]:
    for file in _maybe_packaged(files):
        answers = _ask_rpm(f"--queryformat={_RPM_FORMAT}", file)
        fields = answers[0].split("\t") if answers else []
        # For a file of no package, rpm prints a sentence in place of the fields.
        if len(fields) != 5:
            continue
        name, version, arch, epoch, licence = fields
        licence_files = [Path(line) for line in _ask_rpm("--licensefiles", file)]
        documents = [Path(line) for line in _ask_rpm("--docfiles", file)]
        texts = existing(licence_files + named_like_licences(documents))
        qualifiers = {"arch": arch, "epoch": epoch if epoch.isdecimal() else ""}
        url = purl("rpm", _distribution(), name, version, qualifiers)
        yield file, Package(name, version, url, licence, texts)


def _ask_rpm(question: str, file: Path) -> list[str]:
    return _ask("rpm", "--query", question, "--file", str(file))


def apk_owners(files: Sequence[Path], root: Path = Path("/")) -> Iterator[tuple[Path, Package]]:
    """Yield each file that Alpine's apk installed, with its package.

    The database has a paragraph for each package, and a letter names each field. F is a folder,
    and each R after it is a file in that folder.
    """
    spellings = _spellings(files)
    for paragraph in text_of(root / "lib/apk/db/installed").split("\n\n"):
        fields: dict[str, str] = {}
        owned = []
        for line in paragraph.splitlines():
            key, _, value = line.partition(":")
            fields[key] = value
            if key == "R":
                path = str(root / fields.get("F", "") / value)
                if path in spellings:
                    owned.append(spellings[path])
        if owned and "P" in fields:
            package = _apk_package(fields, root)
            for file in owned:
                yield file, package


def _apk_package(fields: dict[str, str], root: Path) -> Package:
    name = fields["P"]
    version = fields.get("V", "")
    licence = fields.get("L", "")
    # A subpackage's licence may be filed under the package that it was built with.
    origin = fields.get("o", name)
    licences = root / "usr/share/licenses"
    texts = existing(files_under(licences / name) + files_under(licences / origin))
    url = purl("apk", _distribution(), name, version, {"arch": fields.get("A", "")})
    return Package(name, version, url, licence, texts)


def _spellings(files: Sequence[Path]) -> dict[str, Path]:
    """Return the files by each path that a database may have for them.

    Where /lib is a link to /usr/lib, a package may list its file under either.
    """
    spellings = {str(file): file for file in files}
    for path, file in list(spellings.items()):
        without_usr = path.removeprefix("/usr")
        if path.startswith("/usr/lib") and os.path.realpath(without_usr) == path:
            spellings[without_usr] = file
    return spellings


def _distribution() -> str:
    """Return the id of this Linux distribution, such as "debian"."""
    found = re.search(r"^ID=\"?([\w.-]+)", text_of(Path("/etc/os-release")), re.M)
    return found[1].lower() if found else ""


def _ask(program: str, *arguments: str) -> list[str]:
    """Return the lines that a program prints, or none if it is not installed.

    Its exit status is ignored, since one unknown name fails a query that answers for the rest.
    """
    path = shutil.which(program)
    if path is None:
        return []
    import subprocess

    try:
        done = subprocess.run(
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, "LC_ALL": "C"},
        )
    except OSError:
        return []
    return os.fsdecode(done.stdout).splitlines()
