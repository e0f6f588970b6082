"""A pytest plugin for delocate's suite: wheelkit also repairs each wheel that a test delocates.

It runs in delocate's environment. Each call leaves a folder with the input and both results.
"""

import inspect
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

from delocate import delocating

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


def delocate_wheel(*arguments, **keywords):
    call = inspect.signature(_delocate_wheel).bind(*arguments, **keywords)
    call.apply_defaults()
    given, records = call.arguments, Path(os.environ["RECORDS"])
    folder = records / f"{len(list(records.iterdir())):03}"
    for name in ("input", "theirs"):
        (folder / name).mkdir(parents=True)
    stock = Path(shutil.copy(given["in_wheel"], folder / "input"))
    # Some tests give a wheel any name.
    if stock.name.count("-") < 4:
        stock = stock.rename(stock.with_name(_own_name(stock)))
    command = [*json.loads(os.environ["WHEELKIT"]), "repair", stock, "-w", folder / "ours"]
    ours = subprocess.run([*command, *_flags(given)], capture_output=True, text=True)
    test = os.environ["PYTEST_CURRENT_TEST"].rpartition("::")[2].split()[0]
    (folder / "said.json").write_text(json.dumps({"test": test, "ours": ours.stdout + ours.stderr}))

    output = Path(given["out_wheel"] or given["in_wheel"]).absolute()
    before = {each: each.stat().st_mtime_ns for each in output.parent.glob("*.whl")}
    result = _delocate_wheel(*arguments, **keywords)
    new = (k for k in output.parent.glob("*.whl") if before.get(k) != k.stat().st_mtime_ns)
    shutil.copy(next(new, output), folder / "theirs")
    return result


def _own_name(wheel):
    with zipfile.ZipFile(wheel) as archive:
        member = next(name for name in archive.namelist() if name.endswith(".dist-info/WHEEL"))
        tag = archive.read(member).decode().partition("Tag: ")[2].split()[0]
    return f"{member.partition('.dist-info')[0]}-{tag}.whl"


delocating.delocate_wheel = delocate_wheel
