"""Run the published GPU wheels of fixtures/survey.toml without GPU libraries, stock and repaired.

    python -m tests.scale.survey [PART_OF_A_NAME ...]

It fails if a wheel ends otherwise than the list says, or fails with no word from `check`.
"""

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
_FORETELLS = {
    "demands-gpu",
    "eager-gpu-import",
    "gpu-backend",
    "missing-library",
    "needed-at-import",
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


def failure(case, target, wheel, folder):
    """The last line of the snippet's failure; None if it works."""
    site = pip_install(wheel, folder)
    groups = [case.get("with", []), ["--no-deps", *case["alone"]] if "alone" in case else []]
    # Run paths lead from one distribution to another, so they must share a folder.
    for source in (fetched(target, "install", *each) for each in groups if each):
        run(["cp", "--recursive", "--link", "--no-clobber", f"{source}/.", site])
    outcome = python_for(target, case.get("python", "3.12")).run(case["code"], site)
    last = ["", *outcome.stderr.strip().splitlines()][-1]
    return f"{last[:160]} ({outcome.status})" if outcome.status else None


def is_foretold(wheel):
    findings = wheelkit.check(wheel).wheels[0].findings
    return any(each.rule in _FORETELLS and each.severity != "note" for each in findings)


def outcome_of(case, folder):
    """How it ends, with a line for each attempt."""
    target = WINDOWS if case.get("windows") else LINUX
    (stock,) = fetched(target, "download", "--no-deps", case["wheel"]).glob("*.whl")
    attempts = {"as published": None, "plain": {}, "--defer-preloads": {"defer_preloads": True}}
    if "options" in case:
        attempts["options"] = case["options"]
    lines, works = [], []
    for number, (name, options) in enumerate(attempts.items()):
        out = folder / f"out-{number}"
        wheel = (
            stock if options is None else wheelkit.repair(stock, out, **options).wheels[0].output
        )
        fault = failure(case, target, Path(wheel), folder / str(number)) if wheel else "refused"
        if fault and wheel and not is_foretold(wheel):
            return "unforeseen", [*lines, f"{name}: {fault}"]
        lines.append(f"{name}: {fault or 'works'}")
        works += [] if fault else [name]
        if works and works[-1] != "as published":
            break
    if works[:1] == ["as published"]:
        return f"stays working, {works[1]}" if works[1:] else "worse", lines
    return f"cured, {works[0]}" if works else "not cured", lines


def main():
    cases = tomli.loads((FIXTURES / "survey.toml").read_text(encoding="utf-8"))["case"]
    counts, surprises = Counter(), 0
    for case in cases:
        if sys.argv[1:] and not any(part in case["wheel"] for part in sys.argv[1:]):
            continue
        with tempfile.TemporaryDirectory(dir=fetched(LINUX, "download", "pip").parent) as scratch:
            outcome, lines = outcome_of(case, Path(scratch))
        counts[outcome] += 1
        print(f"{case['wheel']}{' (Windows)' * case.get('windows', False)}: {outcome}", flush=True)
        if outcome != case["outcome"]:
            surprises += 1
            print(f"  expected: {case['outcome']}", *lines, sep="\n  ", flush=True)
    print(dict(counts))
    return bool(surprises)


if __name__ == "__main__":
    sys.exit(main())
