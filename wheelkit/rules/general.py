"""What any command may report."""

from wheelkit.rules.rule import Rule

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
BUILD_FAILED = Rule(
    "build-failed",
    "error",
    "The build backend, or the installer of its requirements, failed",
    "`wheelkit build` shows what it printed. Mend the cause there.",
)
USAGE = Rule(
    "usage",
    "error",
    "An argument or the configuration is wrong",
    "The finding names the option or key. The exit status is 2.",
)
CANNOT_WRITE = Rule(
    "cannot-write",
    "error",
    "The output or a scratch file cannot be written",
    "Choose a folder that is writable and has room; `TMPDIR` sets the one for scratch files.",
)
ERROR = Rule(
    "error",
    "error",
    "wheelkit cannot do the work for another reason",
    "The finding gives the cause and the fix.",
)
