"""The rules that only repair reports, and those of errors that stop any command."""

from __future__ import annotations

from wheelkit import errors
from wheelkit.check.rule import Rule

UNSUPPORTED_PLATFORM = Rule(
    "unsupported-platform",
    "warning",
    "The wheel is not for Linux or Windows, so its binaries were not read",
    "For such a wheel, macOS's included, `check` runs the archive and upload rules alone and says "
    "so in a note. `repair --copy-unsupported` copies it with a warning. Use delocate for macOS.",
)
UNUSED_WAIVER = Rule(
    "unused-waiver",
    "warning",
    "An `ignore` entry matches no finding",
    "Remove it, so that it cannot hide a later fault. It counts as used if it matches in any wheel "
    "of the run, and is not reported when its rule did not run.",
)

REPAIR_RULES = (
    Rule(
        "cannot-be-lazy",
        "error",
        "A library that `--lazy` names cannot load lazily",
        "The finding gives the reason, most often an imported variable: reading one makes no call "
        "that could load the library. Reach it through a function, move that code to a module of "
        "its own, or leave the library eager.",
    ),
    Rule(
        "stays-eager",
        "warning",
        "A library that a group selects cannot load lazily, so it stays eager",
        "The causes are those of `cannot-be-lazy`. `--eager LIB` accepts it.",
    ),
    Rule(
        "plugin-left-eager",
        "warning",
        "No extension module imports the binary, so its imports are left as they are",
        "A plugin's host usually survives a failed load, and lazy loading would move the failure "
        "past that fallback. `--lazy-plugins` converts plugins too. It is a note unless `--lazy` "
        "names the library.",
    ),
    Rule(
        "already-lazy",
        "error",
        "`--eager` cannot undo an earlier repair",
        "Repair the wheel as it was built. It is a warning when only a group selects the library.",
    ),
    Rule(
        "no-failure-value",
        "note",
        "A lazy function ends the process if its library is missing",
        "The catalog has no error value for the function. Give it one under `on-missing` in "
        "`[tool.wheelkit.libraries]`, or test for the library before calling it.",
    ),
    Rule(
        "gpu-requirements",
        "warning",
        "Requirements that only supply lazy libraries could be optional",
        "`--gpu-extra NAME` moves them into an extra. It is a warning when that option finds none "
        "to move, and otherwise a note.",
    ),
    Rule(
        "signature-removed",
        "warning",
        "An edit voided a signature, which was removed",
        "Sign binaries and wheels after the repair.",
    ),
    Rule(
        "unused-pattern",
        "warning",
        "An `exclude` or `provided-by` pattern matches no library that is linked",
        "Correct or remove it.",
    ),
    Rule(
        errors.RefusedError.rule,
        "error",
        "The result might be wrong, so no wheel was written",
        "The finding names the file and what to change.",
    ),
    Rule(
        errors.VerificationError.rule,
        "error",
        "An edited binary does not read back as planned",
        "No wheel was written. This is a fault in wheelkit: report it, with the wheel.",
    ),
)

GENERAL_RULES = (
    UNSUPPORTED_PLATFORM,
    UNUSED_WAIVER,
    Rule(
        errors.UsageError.rule,
        "error",
        "An argument or the configuration is wrong",
        "The finding names the option or key. The exit status is 2.",
    ),
    Rule(
        errors.OutputError.rule,
        "error",
        "The output or a scratch file cannot be written",
        "Choose a folder that is writable and has room; `TMPDIR` sets the one for scratch files.",
    ),
    Rule(
        errors.WheelkitError.rule,
        "error",
        "wheelkit cannot do the work for another reason",
        "The finding gives the cause and the fix.",
    ),
)
