"""Edits and signs every Mach-O file of some wheels, and has other tools judge each result.

python -m scripts.scale.edit_machos FOLDER_OF_WHEELS...
"""

import hashlib
import shutil
import sys
import tempfile
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from scripts.exercise_binary import every_edit
from tests.support import macos
from tests.support.processes import run
from tests.support.splices import applied
from wheelkit.core.errors import RefusedError
from wheelkit.formats import macho, verify_splices

_LINKS, _RUN_PATH = r"(?:LOAD|REEXPORT)\w*_DYLIB", "@loader_path/added"


def _judge(file: Path, scratch: Path) -> str:
    if (binary := macho.read(file)) is None:
        return "not loadable"
    edits = every_edit(binary)
    renames = {old: f"@loader_path/.dylibs/{new}" for old, new in edits.rename_needed.items()}
    edits = replace(edits, rename_needed=renames, add_run_paths=(_RUN_PATH,))
    theirs, ours = Path(shutil.copy(file, scratch / "theirs")), scratch / "ours"
    changes = [part for pair in renames.items() for part in ("-change", *pair)]
    changes += ["-id", edits.soname, "-add_rpath", *edits.add_run_paths]
    changes += [part for entry in {*edits.drop_run_paths} for part in ("-delete_rpath", entry)]
    peer = run([macos.apple_tools() / "install_name_tool", *changes, theirs])
    try:
        splices = macho.edit(file, edits)
    except RefusedError as error:
        return "refused, as install_name_tool does" if peer.status else f"FAILED: {error}"
    verify_splices(file, binary, edits, splices)
    ours.write_bytes(applied(file.read_bytes(), splices))
    for thin in macos.slices(ours.read_bytes()):
        macos.assert_signature_holds(thin)
    if (said := macos.complaints(ours, scratch)) and not macos.complaints(file, scratch):
        return f"FAILED: {said}"
    kinds = r"\w*DYLIB|RPATH"
    if peer.status:
        links = [renames.get(each, each) for each in macos.paths(file, _LINKS)]
        if macos.paths(ours, _LINKS) != links or _RUN_PATH not in macos.paths(ours, "RPATH"):
            return "FAILED: paths"
    else:
        # Of a repeated run path, install_name_tool deletes only the first.
        kept = [each for each in macos.paths(theirs, kinds) if each not in edits.drop_run_paths]
        if macos.paths(ours, kinds) != kept:
            return "FAILED: paths"
    if said:
        return f"edited, and a reader objects to the input too: {said}"
    return "edited, though install_name_tool declines" if peer.status else "edited"


def main() -> int:
    counts, seen = Counter[str](), set()
    wheels = [wheel for folder in sys.argv[1:] for wheel in sorted(Path(folder).glob("*.whl"))]
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
            for name in archive.namelist():
                with archive.open(name) as member:
                    if (head := member.read(4)) not in macos.MAGICS:
                        continue
                    content = head + member.read()
                if (digest := hashlib.sha256(content).digest()) not in seen:
                    seen.add(digest)
                    Path(folder, "input").write_bytes(content)
                    verdict = _judge(Path(folder, "input"), Path(folder))
                    counts[verdict.partition(":")[0]] += 1
                    if verdict != "edited":
                        print(f"{wheel.name}: {name}: {verdict}", flush=True)
    print(f"{len(wheels)} wheels: {dict(counts)}")
    return int(bool(counts["FAILED"]))


if __name__ == "__main__":
    sys.exit(main())
