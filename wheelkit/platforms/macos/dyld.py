"""Where dyld looks for a library, as its Loader.cpp has it, and which are the system's."""

import posixpath
import re
from collections.abc import Collection, Iterator

from wheelkit.analysis import Link, LoadModel, Node, Objection
from wheelkit.analysis.loader import Chain
from wheelkit.inspection.libraries import missing
from wheelkit.platforms.macos.files import (
    EXECUTABLE_PATH,
    LOADER_PATH,
    RPATH,
    macho,
    run_paths,
    slices_with,
    under,
)

# Most of the system's libraries are not on disk, so nothing can be asked what a folder holds.
_IN_SYSTEM_FOLDER = {
    "/usr/lib": re.compile(
        r"lib(System(\.B)?|c\+\+(\.1|abi)?|objc(\.A)?|z(\.1)?|bz2(\.1\.0)?|iconv(\.2)?|charset\.1"
        r"|resolv(\.9)?|xml2(\.2)?|expat\.1|sqlite3|curl\.4|edit\.3|ncurses\.5\.4)\.dylib"
    ),
    "/usr/lib/swift": re.compile(r"libswift\w+\.dylib"),
    "/System/Library/Frameworks": re.compile(r"\w+\.framework/.+"),
}
# From this SDK on, dyld no longer falls back on /usr/local/lib and /usr/lib.
_NO_FALLBACK = (14, 0)
_USERS_VOLUME = "/System/Volumes/Data/"
_WEAK = "The link is weak, so the file loads without it."


def is_system_path(path: str) -> bool:
    folder = f"{posixpath.normpath(path)}/"
    return folder.startswith(("/usr/lib/", "/System/")) and not folder.startswith(_USERS_VOLUME)


def folders(
    name: str, chain: Chain, arches: Collection[str], program: str = "", current: str = ""
) -> Iterator[str]:
    """For these slices of each file. Only a host knows Python's folder and the current one."""
    if chain and chain[-1].binary.executable:
        program = chain[-1].folder or ""

    def expanded(path: str, folder: str | None) -> list[str]:
        for token, base in ((LOADER_PATH, folder), (EXECUTABLE_PATH, program)):
            if (rest := under(path, token)) is not None:
                return [base + rest] if base else []
        if path.startswith("/"):
            return [path]
        return [posixpath.join(current, path)] if current and not path.startswith("@") else []

    parent = posixpath.dirname(name or f"{RPATH}/")
    if (tail := under(parent, RPATH)) is None:
        yield from expanded(parent, chain[0].folder if chain else None)
        return
    for each in chain:
        own = (part for part in macho(each).slices if part.arch in arches)
        for entry in dict.fromkeys(entry for part in own for entry in part.run_paths):
            yield from (folder + tail for folder in expanded(entry, each.folder))


def leads_to_system(importer: Node, name: str) -> bool:
    """Whether a run path leads to the system's copy before any other folder of the machine."""
    for entry in (each for each in run_paths(importer) if each.startswith("/")):
        if _holds(entry, name):
            return True
        # Xcode lists its own copies of Swift's, for systems that predate them.
        if not is_system_path(entry) and not _holds("/usr/lib/swift", name):
            break
    return False


def absence(model: LoadModel, link: Link) -> list[Objection] | None:
    if link.kind == "python" and link.where == "external":
        return []  # among the platform's objections
    if model.choices.is_provided(link):
        return None
    objection, name = missing(model, link), link.needed.name
    if link.needed.indirect == "weak":
        return [objection.doubted(_WEAK)]
    entries = [entry for each in model.graph.path_to(link.importer) for entry in run_paths(each)]
    leaf = f"{RPATH}/{posixpath.basename(name)}"
    falls_back = all(each.sdk < _NO_FALLBACK for each in slices_with(link))
    if any(_holds(each, name) for each in entries) or (falls_back and _holds("/usr/lib", leaf)):
        return [objection.doubted("dyld takes the system's copy, which may be another version.")]
    return None


def unfound(model: LoadModel, link: Link, objection: Objection) -> Objection:
    return objection.doubted(_WEAK) if link.needed.indirect == "weak" else objection


def _holds(folder: str, name: str) -> bool:
    known, tail = _IN_SYSTEM_FOLDER.get(posixpath.normpath(folder)), under(name, RPATH)
    return bool(known and tail and known.fullmatch(tail[1:]))
