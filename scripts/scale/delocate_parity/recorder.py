"""A pytest plugin for delocate's suite: wheelkit also repairs each wheel that a test delocates.

It runs in delocate's environment. Each call leaves a folder with the input and both results.
"""

import inspect
import json
import os
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

import delocate
from delocate import delocating, wheeltools

_delocate_wheel = delocating.delocate_wheel


def _flags(given):
    flags = ["-L", given["lib_sdir"]]
    if arches := given["require_archs"]:
        flags += ["--require-archs", arches if isinstance(arches, str) else ",".join(arches)]
    for name in ("executable_path", "require_target_macos_version"):
        flags += [f"--{name.replace('_', '-')}", str(given[name])] if given[name] else []
    flags += ["--dylibs-only"] * (given["lib_filt_func"] == "dylibs-only")
    flags += ["--ignore-missing-dependencies"] * given["ignore_missing"]
    flags += ["--no-sanitize-rpaths"] * (not given["sanitize_rpaths"])
    if given["copy_filt_func"].__name__ == "copy_filter_exclude":
        patterns = inspect.getclosurevars(given["copy_filt_func"]).nonlocals["exclude_files"]
        flags += [f"--exclude={pattern}" for pattern in patterns]
    return flags


def _record(given, platform=""):
    """The suite's wheels have stale RECORDs and any names, so both tools get a sound copy."""
    records, wheel = Path(os.environ["RECORDS"]), Path(given["in_wheel"])
    folder = records / f"{len(list(records.iterdir())):03}"
    for name in ("input", "theirs"):
        (folder / name).mkdir(parents=True)
    with zipfile.ZipFile(wheel) as archive:
        member = next(name for name in archive.namelist() if name.endswith(".dist-info/WHEEL"))
    python, abi, own = wheel.stem.split("-")[-3:]
    name = f"{member.partition('.dist-info')[0]}-{python}-{abi}-{platform or own}.whl"
    stock = folder / "input" / name
    with wheeltools.InWheel(str(wheel), str(stock)):
        pass
    command = [*json.loads(os.environ["WHEELKIT"]), "repair", stock, "-w", folder / "ours"]
    ours = subprocess.run([*command, *_flags(given)], capture_output=True, text=True)
    with suppress(delocating.DelocationError):
        output = str(folder / "theirs" / name)
        _delocate_wheel(**given | {"in_wheel": str(stock), "out_wheel": output})
    test = os.environ["PYTEST_CURRENT_TEST"].rpartition("::")[2].split()[0]
    said = {"test": f"{platform} {test}".strip(), "ours": ours.stderr}
    (folder / "said.json").write_text(json.dumps(said))
    return ours.stderr


def delocate_wheel(*arguments, **keywords):
    call = inspect.signature(_delocate_wheel).bind(*arguments, **keywords)
    call.apply_defaults()
    if callable(call.arguments["lib_filt_func"]):  # No flag stands for a function.
        return _delocate_wheel(*arguments, **keywords)
    # Several are tagged universal2 but hold only Intel code, so they are also tried as Intel's.
    if "lacks arm64" in _record(call.arguments) and not call.arguments["require_archs"]:
        _record(call.arguments, "macosx_10_9_x86_64")
    return _delocate_wheel(*arguments, **keywords)


delocate.delocate_wheel = delocating.delocate_wheel = delocate_wheel
