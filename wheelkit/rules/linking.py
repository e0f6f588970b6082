"""What a binary keeps of the way it was linked."""

from wheelkit.rules.rule import Rule

MISSING_SYMBOL = Rule(
    "missing-symbol",
    "error",
    "A library in the wheel lacks a symbol or version that another binary imports from it",
    "The wheel holds another version of the library than the one that the importer was linked "
    "against. Bundle the one that was linked. It is a warning for a lazy import, where only the "
    "call fails.",
)
UNDEFINED_SYMBOL = Rule(
    "undefined-symbol",
    "error",
    "An ELF binary uses a symbol that nothing provides",
    "Linkers allow undefined symbols in a shared library, so a forgotten source file or `-l` "
    "option shows only at import. Link the library that defines the symbol. It is a warning when "
    "a library opened with `RTLD_GLOBAL` might provide it: by the package, or by a requirement "
    "that is known to do so or is named like the project or the symbol. A binary that links a "
    "library outside the wheel, other than the C and C++ runtimes, cannot be judged.",
)
LINKS_LIBPYTHON = Rule(
    "links-libpython",
    "error",
    "A Linux module links libpython",
    "The interpreter provides these symbols itself. Many Pythons have no `libpython`, so the "
    "import fails there, and a bundled one puts a second, uninitialised interpreter in the "
    "process. With CMake, link `Python::Module`, not `Python::Python`. `wheelkit repair` removes "
    "the link. Programs that embed Python are not reported.",
)
UNUSED_LIBRARY = Rule(
    "unused-library",
    "warning",
    "An ELF binary links a library and uses none of its symbols",
    "The library still has to be found and loaded. Link with `-Wl,--as-needed`. It is a note for "
    "a library in the wheel, which may be linked for its initialisers. System libraries are not "
    "reported.",
)
ABSOLUTE_RUN_PATH = Rule(
    "absolute-run-path",
    "warning",
    "An ELF binary searches a folder of the build machine, or the current folder",
    "Whoever can write to that folder on a user's machine chooses what is loaded, and the wheel "
    "may work on the build machine for that reason alone. Use paths that start with `$ORIGIN`. "
    "`wheelkit repair` removes the others. It is a note for folders that only root can write to, "
    "such as `/usr/local/cuda/lib64`.",
)
DEBUG_RUNTIME = Rule(
    "debug-runtime",
    "error",
    "A Windows binary needs a debug build of the C runtime or of Python",
    "Only machines with Visual Studio have `ucrtbased.dll` and `vcruntime140d.dll`, and they may "
    "not be redistributed. Build in the Release configuration, with `/MD`. It is a warning when "
    "the wheel holds the DLL.",
)
STALE_CPP_RUNTIME = Rule(
    "stale-cpp-runtime",
    "warning",
    "The wheel's Microsoft C++ runtime is older than the compiler of a binary that uses it",
    "Microsoft supports only a runtime at least as new as the toolset. Code from toolset 14.40 or "
    "later crashes in `std::mutex` on an earlier runtime; other gaps are notes. An old copy often "
    "comes from another program on `PATH`. Repair with `--add-path` set to the compiler's own "
    "redistributable folder.",
)
DEBUG_SYMBOLS = Rule(
    "debug-symbols",
    "warning",
    "The wheel holds debug information",
    "DWARF sections and `.pdb` files cost every user a download and disk space. Build without "
    "`-g`, or strip before repairing. It is a note below 1 MiB.",
)
