"""Run the published GPU wheels of fixtures/survey.toml, as published and after a plain repair.

    python -m scripts.scale.survey [PART_OF_A_NAME ...]

Each wheel runs with the GPU libraries hidden, and a CUDA wheel also beside NVIDIA's pip packages:
once as pip leaves them, and once with their folders on the loader's search path.
It fails if a wheel gets worse, or ends otherwise than the list says.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tomli

import wheelkit
from tests.support.cache import FIXTURES, cached_folder, fingerprint
from tests.support.interpreters import python_for
from tests.support.processes import run
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import pip, pip_install

_PLATFORMS = {
    LINUX: [*(f"manylinux_2_{minor}_x86_64" for minor in range(36, 4, -1)), "manylinux2014_x86_64"],
    WINDOWS: ["win_amd64"],
}
# The rules with which `check` says that something may not work without the GPU libraries.
_FORETELLS = {"demands-gpu", "eager-gpu-import", "missing-library", "needed-at-import"}
_ELF, _PE = "nvidia/*/lib*/*.so*", "nvidia/*/bin/**/*.dll"
_NVIDIA_PARTS = ["nvjitlink", "cublas", "cufft", "curand", "cusolver", "cusparse"]
_NVIDIA_PACKAGES = {
    12: [f"nvidia-{part}-cu12" for part in ["cuda-runtime", "cuda-nvrtc", *_NVIDIA_PARTS]],
    13: [f"cuda-toolkit[cudart,nvrtc,{','.join(_NVIDIA_PARTS)}]==13.*"],
}


def fetched(target, *arguments):
    """The folder that `pip download` or `pip install` fills."""
    options = ["--only-binary=:all:", "--python-version=3.12"]
    options += [f"--platform={each}" for each in _PLATFORMS[target]]
    options += ["--dest"] if arguments[0] == "download" else ["--no-compile", "--target"]
    return cached_folder(
        f"survey/{fingerprint(target, arguments)}",
        lambda folder: run(pip(*arguments, *options, folder)).succeeded(),
    )


def failure(case, target, wheel, folder, setting):
    """How the snippet fails; None if it works."""
    site = pip_install(wheel, folder)
    groups = [case.get("with", []), ["--no-deps", *case["alone"]] if "alone" in case else []]
    if setting != "hidden":
        groups += [_NVIDIA_PACKAGES[case["cuda"]], case.get("nvidia", [])]
    # Run paths lead from one distribution to another, so they must share a folder.
    for source in (fetched(target, "install", *each) for each in groups if each):
        run(["cp", "--recursive", "--link", "--no-clobber", f"{source}/.", site])
    # Many wheels leave it to the user to show the loader these folders.
    folders = sorted({file.parent for file in site.glob(target.pick(elf=_ELF, pe=_PE))})
    python, code, variables = python_for(target, case.get("python", "3.12")), case["code"], {}
    if setting == "on the path" and target.is_windows:
        added = "".join(f"os.add_dll_directory({python.path(each)!r})\n" for each in folders)
        code, variables = f"import os\n{added}{code}", {"PATH": folders}
    elif setting == "on the path":
        variables = {"LD_LIBRARY_PATH": folders}
    outcome = python.run(f"{code}\nprint('the end')", site, env=variables)
    if outcome.status == 0 and "the end" in outcome.stdout:
        return None
    has_raised = outcome.status == 1 and "Traceback (most recent call last)" in outcome.stderr
    errors = re.findall(r"(?m)^[\w.]+(?:Error|Exception).*", outcome.stderr)
    return f"raises {errors[-1][:200]}" if has_raised and errors else f"ends with {outcome.status}"


def verdict(before, after):
    if before is None:
        return "worse" if after else "stays working"
    if after is None:
        return "cured"
    return "now exits" if before.startswith("raises") and after.startswith("ends") else "not cured"


def is_predicted(wheel, fault):
    """Whether `check` fails a wheel only if it fails, and warns of each one that does."""
    findings = wheelkit.check(wheel, private_index=True).wheels[0].findings
    if fault is None:
        return not any(each.rule in _FORETELLS and each.severity == "error" for each in findings)
    rules = _FORETELLS if fault.startswith("raises") else {"exits-on-gpu-error"}
    return any(each.rule in rules and each.severity != "note" for each in findings)


def survey(case, folder):
    """The verdicts by setting, how many of two predictions were right, and what failed."""
    target = WINDOWS if case.get("windows") else LINUX
    (stock,) = fetched(target, "download", "--no-deps", case["wheel"]).glob("*.whl")
    repaired = wheelkit.repair(stock, folder / "repaired").wheels[0].output
    wheels = {"published": stock, "repaired": Path(repaired or stock)}
    verdicts, right, lines = {}, 0, [] if repaired else ["the repair is refused"]
    for setting in ["hidden", "installed", "on the path"] if "cuda" in case else ["hidden"]:
        faults = {}
        for name, wheel in wheels.items():
            site = folder / f"{setting}-{name}"
            faults[name] = failure(case, target, wheel, site, setting)
            lines += [f"{setting}, {name}: {faults[name]}"] if faults[name] else []
            if setting == "hidden" and is_predicted(wheel, faults[name]):
                right += 1
            elif setting == "hidden":
                lines.append(f"check is wrong about the {name} wheel")
        verdicts[setting] = verdict(*faults.values())
    return verdicts, right, lines


def main():
    cases = tomli.loads((FIXTURES / "survey.toml").read_text(encoding="utf-8"))["case"]
    counts, surprises = Counter(), 0
    for case in cases:
        if sys.argv[1:] and not any(part in case["wheel"] for part in sys.argv[1:]):
            continue
        with tempfile.TemporaryDirectory(dir=fetched(LINUX, "download", "pip").parent) as scratch:
            verdicts, right, lines = survey(case, Path(scratch))
        counts.update(f"{setting}: {outcome}" for setting, outcome in verdicts.items())
        counts["check is right both times" if right == 2 else "check is wrong"] += 1
        platform = " (Windows)" if case.get("windows") else ""
        print(f"{case['wheel']}{platform}: {', '.join(verdicts.values())}", flush=True)
        is_expected = (verdicts["hidden"], right < 2) == (case["outcome"], "mispredicted" in case)
        if "worse" in verdicts.values() or not is_expected:
            surprises += 1
            print(f"  expected: {case['outcome']}", *lines, sep="\n  ", flush=True)
    print(*(f"{count:4} {name}" for name, count in sorted(counts.items())), sep="\n")
    return bool(surprises)


if __name__ == "__main__":
    sys.exit(main())
