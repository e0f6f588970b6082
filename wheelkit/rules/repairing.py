"""What only repair reports."""

from wheelkit.rules.rule import Rule

CANNOT_BE_LAZY = Rule(
    "cannot-be-lazy",
    "error",
    "A library that `--lazy` names cannot load lazily",
    "The finding gives the reason, most often an imported variable: reading one makes no call "
    "that could load the library. Reach it through a function, move that code to a module of "
    "its own, or leave the library eager.",
)
STAYS_EAGER = Rule(
    "stays-eager",
    "warning",
    "A library that a group selects cannot load lazily, so it stays eager",
    "The causes are those of `cannot-be-lazy`. `--eager LIB` accepts it.",
)
PLUGIN_LEFT_EAGER = Rule(
    "plugin-left-eager",
    "warning",
    "No extension module imports the binary, so its imports are left as they are",
    "A plugin's host usually survives a failed load, and lazy loading would move the failure "
    "past that fallback. `--lazy-plugins` converts plugins too. It is a note unless `--lazy` "
    "names the library.",
)
ALREADY_LAZY = Rule(
    "already-lazy",
    "error",
    "`--eager` or `--vendor` cannot undo an earlier repair",
    "Repair the wheel as it was built. It is a warning when only a group selects the library.",
)
NO_FAILURE_VALUE = Rule(
    "no-failure-value",
    "note",
    "A lazy function ends the process if its library is missing",
    "The catalog has no error value for the function. Give it one under `on-missing` in "
    "`[tool.wheelkit.libraries]`, or test for the library before calling it.",
)
GPU_REQUIREMENTS = Rule(
    "gpu-requirements",
    "warning",
    "Requirements that only supply lazy libraries could be optional",
    "`--gpu-extra NAME` moves them into an extra. It is a warning when that option finds none "
    "to move, and otherwise a note.",
)
GPU_LIBRARY_EXTERNAL = Rule(
    "gpu-library-external",
    "note",
    "GPU libraries are not bundled, so users supply them",
    "Unlike auditwheel and delvewheel, repair leaves them outside the wheel. `--vendor gpu` "
    "bundles them.",
)
VENDORED_SYSTEM_LIBRARY = Rule(
    "vendored-system-library",
    "error",
    "`--vendor` or `--include` names a part of the operating system",
    "Leave it out of the option.",
)
STALE_MSVC_RUNTIME = Rule(
    "stale-msvc-runtime",
    "error",
    "Every copy found of Microsoft's C++ runtime is older than the importer's toolset",
    "An older runtime can crash newer code. Give a newer copy's folder to `--add-path`, or "
    "leave the runtime outside with `--exclude`.",
)
UNREACHABLE_LIBRARY = Rule(
    "unreachable-library",
    "error",
    "Repair has no way to make the loader find a library",
    "The importer is installed where no run path or `__init__.py` can lead to the library. "
    "Move one of them, or pass `--exclude` if other code loads the library first. It is a "
    "warning for a Windows program or plugin, and for a DLL of another wheel.",
)
NAME_CLASH = Rule(
    "name-clash",
    "error",
    "Two files would get the same path in the repaired wheel",
    "Rename one, choose one copy with `--add-path`, or leave one out with `--exclude`.",
)
UNREADABLE_PYTHON = Rule(
    "unreadable-python",
    "error",
    "A file that has to add a DLL folder cannot be read as Python",
    "Correct the syntax or the encoding at the start of the file.",
)
EDIT_FORBIDDEN = Rule(
    "edit-forbidden",
    "error",
    "`--patcher none` forbids an edit that the wheel needs",
    "Drop the option.",
)
TAG_NOT_MET = Rule(
    "tag-not-met",
    "error",
    "The wheel does not meet the platform tag that it would get",
    "The finding names the file, the symbols and a tag that would hold. `tag-too-old` is the "
    "same test in `check`.",
)
TAG_KEPT = Rule(
    "tag-kept",
    "warning",
    "No policy decides the wheel's tag, so it stays as it is",
    "The wheel holds no binary of its architecture, or no manylinux or musllinux policy "
    "covers that. `--plat` chooses a tag.",
)
LIBRARIES_IN_PURE_WHEEL = Rule(
    "libraries-in-pure-wheel",
    "warning",
    "A wheel tagged `any` holds ELF files, which repair does not read",
    "If the wheel is for Linux alone, give `--plat` a whole tag to repair and retag it.",
)
NO_LICENCE_TEXT = Rule(
    "no-licence-text",
    "note",
    "No package manager has a licence text for a bundled library",
    "If the library's terms ask for one, add it to the project's `license-files`.",
)
SIGNATURE_REMOVED = Rule(
    "signature-removed",
    "warning",
    "An edit voided a signature, which was removed",
    "Sign binaries and wheels after the repair.",
)
UNUSED_PATTERN = Rule(
    "unused-pattern",
    "warning",
    "An `exclude` or `provided-by` pattern matches no library that is linked",
    "Correct or remove it.",
)
REFUSED = Rule(
    "refused",
    "error",
    "The result might be wrong, so no wheel was written",
    "The finding names the file and what to change.",
)
VERIFICATION_FAILED = Rule(
    "verification-failed",
    "error",
    "An edited binary does not read back as planned",
    "No wheel was written. This is a fault in wheelkit: report it, with the wheel.",
)
