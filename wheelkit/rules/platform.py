"""Whether the binaries fit the wheel's tags."""

from wheelkit.rules.rule import Rule

WRONG_ARCHITECTURE = Rule(
    "wrong-architecture",
    "error",
    "A binary is for another architecture or system than the wheel's tag",
    "This is usual after a cross-build, or when a build folder is reused. Clean the folder and "
    "check the compiler's target. An extension module in a wheel tagged `any` is reported too. It "
    "is a note when the wheel also has the right build, or for test data and helper programs.",
)
MODULE_SUFFIX = Rule(
    "module-suffix",
    "error",
    "An extension module's file name is at odds with the wheel's tag",
    "Python imports only files with its own suffixes, so it raises `ModuleNotFoundError` for "
    "`ext.cp312-win_amd64.pyd` on ARM64, or for `ext.cpython-312-x86_64-linux-gnu.so` from an "
    "`abi3` wheel on 3.13. In a cross-build, set `SETUPTOOLS_EXT_SUFFIX` or the backend's "
    "equivalent. It is a warning when the package copes without the module, and a note when the "
    "wheel also has a build that fits.",
)
WRONG_PYTHON_DLL = Rule(
    "wrong-python-dll",
    "error",
    "A Windows module links the DLL of another Python than the wheel's tag",
    "The build found another installation's import library. Point it at the interpreter that the "
    "wheel is for.",
)
TAG_TOO_OLD = Rule(
    "tag-too-old",
    "error",
    "A binary needs a newer system than the manylinux or musllinux tag promises",
    "pip installs the wheel on older systems, where the import fails. The finding names the "
    "symbols and the oldest tag that would be true. Build in an older image, or take that tag; "
    "`wheelkit repair` sets it. The policies are auditwheel's. It is a warning when only a library "
    "or the instruction set is outside the policy, as most systems will have it.",
)
WRONG_LIBC = Rule(
    "wrong-libc",
    "error",
    "A binary is linked against glibc in a musllinux wheel, or against musl in a manylinux one",
    "Build in an image with the C library that the tag names. It is a warning for a glibc binary "
    "on musl, which sometimes works.",
)
EXECUTABLE_STACK = Rule(
    "executable-stack",
    "error",
    "A library asks for an executable stack",
    "From glibc 2.41, `dlopen` refuses such a library. The usual cause is an assembly file without "
    "a `.note.GNU-stack` section. Link with `-Wl,-z,noexecstack`, or repair with "
    "`--clear-execstack` if no code needs it, as GCC's nested functions do.",
)
MISALIGNED_SEGMENT = Rule(
    "misaligned-segment",
    "error",
    "A segment's file offset and address do not agree modulo its alignment",
    "The loader cannot map the file. The usual cause is `strip` run after `patchelf`; strip first. "
    "It is a warning when an Arm or POWER binary is aligned for 4 KiB pages only, as it fails just "
    "on kernels with larger ones; link with `-Wl,-z,max-page-size=65536`.",
)
ORPHAN_VERSION_NEED = Rule(
    "orphan-version-need",
    "error",
    "A binary needs symbol versions from a library that it does not link",
    "`patchelf --remove-needed` leaves the version record behind, and glibc's loader then ends the "
    "process with an assertion. Relink without the library, or make it lazy with `wheelkit "
    "repair`. It is a warning when something else loads the library.",
)
ABI3_VIOLATION = Rule(
    "abi3-violation",
    "error",
    "An `abi3` wheel uses more than the stable ABI of its oldest Python",
    "Define `Py_LIMITED_API` as the version in the tag for every source file, or raise the tag. "
    "On Windows it is an error, since `python3.dll` has only the stable ABI and `python312.dll` "
    "comes with one Python. On Linux it is a warning: the interpreter exports its private symbols "
    "too, so the import fails only on the versions that lack one.",
)
