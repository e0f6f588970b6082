"""Asks a Linux distribution's package manager about files."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wheelkit.host.provenance.package import (
    Package,
    existing,
    files_under,
    named_like_licences,
    purl,
    text_of,
)

_COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")
_NEVER_PACKAGED = ("/home/", "/root/", "/tmp/", "/var/tmp/")
_DPKG_FORMAT = "${binary:Package}\t${Package}\t${Version}\t${Architecture}\n"
_RPM_FORMAT = "%{NAME}\t%{VERSION}-%{RELEASE}\t%{ARCH}\t%{EPOCH}\t%{LICENSE}\n"


def dpkg_owners(files: Sequence[Path]) -> Iterator[tuple[Path, Package]]:
    files = [file for file in files if not str(file).startswith(_NEVER_PACKAGED)]
    owners = dict(_dpkg_package_names(files)) if files else {}
    if not owners:
        return
    packages = {}
    for line in _ask("dpkg-query", "--show", f"--showformat={_DPKG_FORMAT}", *owners.values()):
        full_name, name, version, arch = line.split("\t")
        copyright = Path("/usr/share/doc", name, "copyright")
        # Debian's copyright files point to the common licences in place of quoting them.
        texts = existing([copyright, *map(Path, _COMMON_LICENCE.findall(text_of(copyright)))])
        url = purl("deb", _distribution(), name, version, {"arch": arch})
        packages[full_name] = Package(name, version, url, licence_files=texts)
    yield from ((file, packages[name]) for file, name in owners.items() if name in packages)


def _dpkg_package_names(files: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """`dpkg-query --search` reads the same lists, but takes longer than a small repair."""
    spellings = {os.fsencode(path): file for path, file in _spellings(files).items()}
    database = Path(os.environ.get("DPKG_ADMINDIR") or "/var/lib/dpkg")
    for listing in sorted(database.glob("info/*.list")):
        with suppress(OSError):
            for path in spellings.keys() & listing.read_bytes().split(b"\n"):
                yield spellings.pop(path), listing.stem


def rpm_owners(files: Sequence[Path]) -> Iterator[tuple[Path, Package]]:
    for file in files:
        answers = _ask("rpm", "--query", f"--queryformat={_RPM_FORMAT}", "--file", str(file))
        if not answers or len(fields := answers[0].split("\t")) != 5:
            continue
        name, version, arch, epoch, licence = fields
        marked, documents = (
            [Path(line) for line in _ask("rpm", "--query", flag, "--file", str(file))]
            for flag in ("--licensefiles", "--docfiles")
        )
        qualifiers = {"arch": arch, "epoch": epoch if epoch.isdecimal() else ""}
        url = purl("rpm", _distribution(), name, version, qualifiers)
        texts = existing([*marked, *named_like_licences(documents)])
        yield file, Package(name, version, url, licence, texts)


def apk_owners(files: Sequence[Path], root: Path = Path("/")) -> Iterator[tuple[Path, Package]]:
    """The database is text: a paragraph for each package, with a letter for each field."""
    spellings = _spellings(files)
    for paragraph in text_of(root / "lib/apk/db/installed").split("\n\n"):
        fields: dict[str, str] = {}
        owned = []
        for line in paragraph.splitlines():
            key, _, value = line.partition(":")
            fields[key] = value
            if key == "R" and (file := spellings.get(str(root / fields.get("F", "") / value))):
                owned.append(file)
        if owned and "P" in fields:
            name, version = fields["P"], fields.get("V", "")
            url = purl("apk", _distribution(), name, version, {"arch": fields.get("A", "")})
            folders = (root / "usr/share/licenses" / n for n in (name, fields.get("o", name)))
            texts = existing(file for folder in folders for file in files_under(folder))
            package = Package(name, version, url, fields.get("L", ""), texts)
            yield from ((file, package) for file in owned)


def _spellings(files: Sequence[Path]) -> dict[str, Path]:
    """Where /lib is a link to /usr/lib, a database may have either."""
    spellings = {str(file): file for file in files}
    for path, file in list(spellings.items()):
        if path.startswith("/usr/lib") and os.path.realpath(path[4:]) == path:
            spellings[path[4:]] = file
    return spellings


def _distribution() -> str:
    found = re.search(r"^ID=\"?([\w.-]+)", text_of(Path("/etc/os-release")), re.M)
    return found[1].lower() if found else ""


def _ask(program: str, *arguments: str) -> list[str]:
    """Whatever the exit status: one unknown file fails a query that answers for the rest."""
    path = shutil.which(program)
    if path is None:
        return []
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
