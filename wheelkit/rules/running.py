"""The rules that need the wheel to be executed."""

from wheelkit.rules.rule import Rule

NOT_EXECUTED = Rule(
    "not-executed",
    "error",
    "`--run` was asked for, but this host cannot run the wheel",
    "The wheel was only inspected. It is for another system, architecture or Python version than "
    "any interpreter that wheelkit found. Name one with `--python`, or check the wheel on a host "
    "that can run it. It is a warning when another wheel of the same run was executed, unless "
    "`--python` named the interpreter.",
)
INSTALL_FAILED = Rule(
    "install-failed",
    "error",
    "The wheel or one of its requirements cannot be installed",
    "Nothing was executed. If a requirement is on a private index or in a folder, tell pip in "
    "its own way, such as `PIP_EXTRA_INDEX_URL` or `PIP_FIND_LINKS`.",
)
IMPORT_FAILED = Rule(
    "import-failed",
    "error",
    "Importing the package raises an exception when the GPU libraries are absent",
    "When a library is missing, the finding has the chain from the extension module to it, and "
    "`wheelkit repair` usually mends it. When the package's Python code insists on a GPU library, "
    "the finding has the file and line: move that code to where the GPU is first used.",
)
RUN_FAILED = Rule(
    "run-failed",
    "error",
    "The code given to `--run-code` or `--run-file` raises an exception or exits with an error",
    "The finding has the exception and the line that raised it. The code runs with the GPU "
    "libraries hidden, so it should use only what works on a CPU.",
)
RUN_CRASHED = Rule(
    "run-crashed",
    "error",
    "The interpreter crashes while it runs the wheel, or at exit",
    "The finding has the signal or exception code and the Python stack. A lazy function that has "
    "no known failure value also ends the process when its library is missing: avoid the call, "
    "or give it an `on-missing` value in the configuration.",
)
RUN_TIMED_OUT = Rule(
    "run-timed-out",
    "error",
    "The run does not end within the time limit",
    "The finding has the Python stack at the limit. Raise the limit with `--run-timeout` if the "
    "code is only slow.",
)
CALL_DURING_IMPORT = Rule(
    "call-during-import",
    "warning",
    "A lazy library is called while the package is being imported",
    "A static initialiser or module-level code makes the call, so every import loads the library "
    "where it is installed and gets a failure value where it is not. Move the call to first use. "
    "Calls that register CUDA or HIP kernels are expected, and are not findings.",
)
PYTHON_NEEDS_GPU = Rule(
    "python-needs-gpu",
    "warning",
    "Python code loads or looks for a GPU library during import",
    "Repair changes only binaries, so a library that Python code opens with `ctypes` is still "
    "loaded at import wherever it is installed. Move the code to where the GPU is first used; a "
    "repaired wheel finds pip's NVIDIA libraries by itself. It is a note when the code only looks "
    "for the library, or belongs to a requirement.",
)
LIBRARY_NOT_HIDDEN = Rule(
    "library-not-hidden",
    "warning",
    "A GPU library of this host could not be hidden from the run",
    "The run loaded a library that a user may not have, so its success proves less. Windows "
    "always searches System32, and musl has no way to hide a file. Check the wheel on a host or "
    "in a container without the library.",
)
