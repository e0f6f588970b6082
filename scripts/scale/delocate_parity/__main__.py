"""python -m scripts.scale.delocate_parity [FOLDER_OF_PUBLISHED_WHEELS...]"""

import json
import os
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import tomli

from tests.support import delocated, macos
from tests.support.acceptance import changed_members
from tests.support.cache import cached_folder, fingerprint
from tests.support.processes import run
from tests.support.wheels import pip, unpack
from wheelkit.formats import unhashed

_HERE = Path(__file__).parent
_UNKNOWN = "UNEXPLAINED"
_WHEELKIT = [sys.executable, "-m", "wheelkit"]


def _arches(wheel: Path) -> list[str]:
    """wheelkit leaves a slice alone that no Python of the tag loads, and delocate does not."""
    if wheel.stem.endswith("universal2"):
        return [*macos.BOTH]
    return [*macos.ARM] if wheel.stem.endswith("arm64") else [*macos.INTEL]


def _outline(folder: Path, arches: list[str]) -> dict[str, object]:
    """By otool: the tag, and each slice's run paths and the files to which its links lead."""
    wheel = next(folder.glob("*.whl"), None)
    if wheel is None:
        return {"outcome": "refused"}
    tree = unpack(wheel, folder / "tree")
    outline: dict[str, object] = {"outcome": "written", "tag": wheel.stem.rpartition("-")[2]}

    def named(file: Path) -> str:
        return unhashed(os.path.relpath(file, tree))

    for file in filter(delocated.is_macho, sorted(tree.rglob("*"))):
        held = run([macos.apple_tools() / "lipo", "-archs", file]).stdout.split()
        for arch in (each for each in arches if each in held):
            rpaths, targets = macos.paths(file, "RPATH", arch), []
            for link in macos.own_links(file, arch):
                ways = [link, *(link.replace("@rpath", entry) for entry in rpaths)]
                places = (
                    Path(w.replace("@loader_path", str(file.parent))) for w in ways if w[0] == "@"
                )
                targets.append(next((named(each) for each in places if each.exists()), link))
            title = f"{named(file)} on {arch}"
            outline |= {f"links of {title}": targets, f"run paths of {title}": rpaths}
    return outline


def _differences(case: Path, stock: Path) -> list[str]:
    ours, theirs = (_outline(case / name, _arches(stock)) for name in ("ours", "theirs"))
    for wheel in (case / "ours").glob("*.whl"):
        changed = (case / "ours/tree" / member for member in changed_members(stock, wheel))
        for file in filter(delocated.is_macho, changed):
            macos.assert_accepted(file, case)
    keys = ["outcome"] if ours["outcome"] != theirs["outcome"] else {**ours, **theirs}
    differing = (key for key in keys if ours.get(key) != theirs.get(key))
    return [_described(key, ours.get(key), theirs.get(key)) for key in differing]


def _described(key: str, ours: object, theirs: object) -> str:
    """Two harmless kinds get names of their own, so that a reason can excuse no more than them."""
    are_lists = isinstance(ours, list) and isinstance(theirs, list)
    if key.startswith("run paths") and are_lists and {*ours} < {*theirs}:
        if all(each.startswith("/") for each in {*theirs} - {*ours}):
            key = f"fewer absolute {key}"
        elif ".dylibs/" in key:
            key = f"fewer bundled {key}"
    return f"{key}: ours {ours}, theirs {theirs}"


def _of_suite(scratch: Path) -> Iterator[tuple[str, list[str], str]]:
    def fill(folder: Path) -> None:
        options = ["--no-deps", "--no-binary=delocate", "--dest", folder]
        run(pip("download", *options, delocated.DELOCATE)).succeeded()

    sdists = cached_folder(f"delocate-{fingerprint(delocated.DELOCATE)}", fill)
    with tarfile.open(next(sdists.glob("*.tar.gz"))) as archive:
        archive.extractall(scratch, filter="data")
    (source,), records = scratch.glob("delocate-*"), scratch / "records"
    records.mkdir()
    variables = macos.with_apple_tools() | {"RECORDS": str(records)}
    path = f"PYTHONPATH={os.environ.get('PYTHONPATH', '')}"
    variables |= {"WHEELKIT": json.dumps(["env", path, *_WHEELKIT]), "PYTHONPATH": str(_HERE)}
    variables["PATH"] += f"{os.pathsep}{delocated.peers()}"
    # Most of its tests expect to fail off a Mac, for want of Apple's tools.
    command = [delocated.peers() / "python", "-m", "pytest", "-q", "-p", "recorder", "--runxfail"]
    command += ["-o", "addopts=", "--tb=line", f"--basetemp={scratch / 't'}", "delocate/tests"]
    lines = run(command, env=variables, cwd=source).stdout.splitlines()
    print(*(each for each in lines if each.startswith("FAILED")), *lines[-1:], sep="\n")
    for case in sorted(records.iterdir()):
        said = json.loads((case / "said.json").read_text())
        yield said["test"], _differences(case, next(case.glob("input/*"))), said["ours"]


def _of_published(folders: list[str]) -> Iterator[tuple[str, list[str], str]]:
    wheels = {each.name: each for folder in folders for each in sorted(Path(folder).glob("*.whl"))}
    for wheel in filter(delocated.has_bundled, wheels.values()):
        stock = delocated.unrepaired(wheel)
        with tempfile.TemporaryDirectory() as folder:
            case = Path(folder)
            variables = macos.with_apple_tools()
            variables["DYLD_LIBRARY_PATH"] = str(delocated.libraries_of(stock))
            ours = run([*_WHEELKIT, "repair", stock, "-w", case / "ours"], env=variables)
            command = [delocated.peers() / "delocate-wheel", stock, "-w", case / "theirs"]
            run(command, env=variables)
            for output in (case / "ours").glob("*.whl"):
                run([*_WHEELKIT, "check", "--private-index", output]).succeeded()
            both_refuse = [] if [*case.glob("*/*.whl")] else ["outcome: both refuse"]
            yield wheel.name, both_refuse or _differences(case, stock), ours.stderr


def main() -> int:
    known = tomli.loads((_HERE / "differences.toml").read_text("utf-8"))["difference"]
    counts, total = Counter[str](), 0
    with tempfile.TemporaryDirectory() as scratch:
        cases = _of_published(sys.argv[1:]) if sys.argv[1:] else _of_suite(Path(scratch))
        for name, differences, said in cases:
            own = [each for each in known if name.startswith(tuple(each["cases"]))]
            reasons = {
                text: next((each["why"] for each in own if text.startswith(each["in"])), _UNKNOWN)
                for text in differences
            }
            counts.update({*reasons.values()} or ["the same"])
            total += 1
            if unknown := [text for text, why in reasons.items() if why == _UNKNOWN]:
                print(name, *unknown[:6], said[-900:], sep="\n  ", flush=True)
    print(f"{total:4} cases; one may differ for several reasons")
    print(*(f"{count:4} {reason}" for reason, count in counts.most_common()), sep="\n")
    return int(bool(counts[_UNKNOWN]) or not counts)


sys.exit(main())
