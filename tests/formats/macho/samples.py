"""Small Mach-O files of every kind that the editor handles."""

from pathlib import Path

from tests.support.macos import BOTH, INTEL, dylib, module, program


def samples() -> dict[str, Path]:
    b, c = (dylib(f"/opt/x/lib{name}.dylib", name, arches=BOTH) for name in "bc")
    common = {"links": [b], "rpaths": ["/build"]}
    chained = ["-fixup_chains", "-reexport_library", c]
    return {
        "fat": module(arches=BOTH, **common),
        "signed": dylib("/opt/x/liba.dylib", "a", "b", **common),
        "unsigned": module(flags=["-no_adhoc_codesign"], **common),
        "intel": dylib("/opt/x/liba.dylib", "a", "b", arches=INTEL, **common),
        "chained": dylib("/opt/x/liba.dylib", "a", "b", minimum="13.0", flags=chained, **common),
        "program": program(**common),
    }
