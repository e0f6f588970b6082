"""Whether the loader finds each library."""

from wheelkit.rules.rule import Rule

MISSING_LIBRARY = Rule(
    "missing-library",
    "error",
    "The loader will not find a library that a binary needs",
    "The library is not in the wheel and is not on every machine that the tag promises, or it is "
    "in the wheel but not where the loader looks once the wheel is installed. `wheelkit repair` "
    "bundles it or makes it reachable. If another wheel ships it, say so with `--provided-by`; if "
    "users install it themselves, with `--exclude`.\n\n"
    "It is a warning when the import may work all the same: a requirement may supply the library, "
    "the package's Python code loads it or adds to the search path, another module loads it first, "
    "it is part of a Linux desktop, or it is loaded only on first call. `--run` settles these.",
)
MSVC_RUNTIME = Rule(
    "msvc-runtime",
    "warning",
    "A binary needs Microsoft's C++ or OpenMP runtime, and the wheel does not hold it",
    "Neither Windows nor Python ships `msvcp140.dll` or `vcomp140.dll`. Most machines have them "
    "from the Visual C++ Redistributable, but a fresh one does not. `wheelkit repair` bundles them "
    "when it finds them; name their folder with `--add-path`.",
)
EAGER_GPU_IMPORT = Rule(
    "eager-gpu-import",
    "error",
    "Importing the package needs a GPU library",
    "The import fails on a machine without the library, even for code that runs on the CPU. One "
    "eager link anywhere in the chain is enough. `wheelkit repair` makes the library load on first "
    "call. The rule also covers any other library that the configuration lists under `lazy`.\n\n"
    "It is a warning when a requirement supplies the library or the import cannot be lazy, and a "
    "note for a plugin, which no import loads. `--eager LIB` or `--provided-by` silences it.",
)
VENDORED_DRIVER = Rule(
    "vendored-driver",
    "error",
    "The wheel holds a GPU driver, or one of the CUDA toolkit's link stubs",
    "A driver such as `libcuda.so.1` or `nvcuda.dll` must match the user's kernel module, so a "
    "bundled copy fails on every other machine. A stub from the toolkit's `stubs` folder only "
    "returns errors. Copies are recognised by file name, soname and exports. Repair the wheel as "
    "it was built with `wheelkit repair`, which never bundles a driver. It is a warning for a file "
    "in a `stubs` folder that nothing links.",
)
MIXED_CUDA_MAJORS = Rule(
    "mixed-cuda-majors",
    "warning",
    "One binary needs libraries of two CUDA major versions",
    "Users would need both toolkits, and objects of one cannot be passed to the other. Build every "
    "part against one toolkit, and require that toolkit's distributions. Separate modules for "
    "separate majors are not reported.",
)
DELAY_IMPORT_SEARCH = Rule(
    "delay-import-search",
    "warning",
    "A DLL in the wheel is delay-loaded, and will be searched for outside the package",
    "The linker's delay-load helper looks beside `python.exe`, in System32 and on `PATH`, not "
    "beside the importer. The first call crashes or gets another copy, unless the binary has a "
    "hook of its own or loads the DLL by path first. `wheelkit repair` sends the import through a "
    "proxy that loads the wheel's copy.",
)
DEPENDENT_LOAD_FLAGS = Rule(
    "dependent-load-flags",
    "error",
    "A DLL's `DependentLoadFlags` hide the wheel's own DLLs from it",
    "`/DEPENDENTLOADFLAG` replaces the search that Python sets up, so a DLL that lies beside the "
    "importer or in an added folder is not found. Wine ignores the flags; Windows does not. Link "
    "without the option, or let `wheelkit repair` clear it. It is a warning when something else "
    "may have loaded the DLL first.",
)
DUPLICATE_LIBRARY = Rule(
    "duplicate-library",
    "warning",
    "Two different libraries in the wheel have one name",
    "A process holds one library per name, so whichever loads first serves every importer. Ship "
    "one copy, or give each its own file name and soname. Identical copies are not reported.",
)
DAMAGED_PROXY = Rule(
    "damaged-proxy",
    "error",
    "A lazy-loading proxy or its hook is missing, out of reach or altered",
    "A repaired binary imports a small proxy in place of each lazy library, and the proxy imports "
    "the hook. A later step has removed, moved, renamed or changed one of them. Make `wheelkit "
    "repair` the last step that touches binaries. It is a warning when the hook only differs from "
    "wheelkit's own copy, as it does after signing or stripping.",
)
