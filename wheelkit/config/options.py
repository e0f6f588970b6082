"""The options that say how to repair a wheel. They are the keys of `[tool.wheelkit]`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelkit.config import values
from wheelkit.config.declaration import (
    SWITCH,
    Group,
    Kind,
    arguments_for,
    choice,
    number,
    option,
    repeated,
    single,
    specs_of,
)

_LIBRARIES = repeated(values.library_patterns, "LIB")
_ARCHITECTURES = repeated(values.architectures, "ARCH")
# --max-size may turn such a switch on, but only if the user has said neither yes nor no.
_SWITCH_OR_UNSET = SWITCH._replace(default=None)
_SIZE = single(values.size, "SIZE")


@dataclass(frozen=True, kw_only=True)
class Options:
    lazy: tuple[str, ...] = option(
        _LIBRARIES,
        Group.LOADING,
        "load LIB when it is first called, not at import",
        help_by_command={"check": "expect the wheel to import without LIB"},
        details="Lets the wheel import without this library, which then loads when one of its"
        " functions is first called. Use it for a library of your own, or to overrule wheelkit"
        " where it keeps a GPU library loading at import. A lazy library is not bundled unless"
        " `--vendor` names it too.",
        default_text="Only GPU libraries become lazy, and only where that is safe.",
        example="libacme.so.1",
        commands=("build", "repair", "check"),
        everyday=True,
        action_input=True,
    )
    needed: tuple[str, ...] = option(
        _LIBRARIES,
        Group.LOADING,
        "load LIB late, but fail the import if it is not installed",
        details="Keeps the `ImportError` on a machine that lacks this library, while still"
        " finding the library in places such as NVIDIA's pip packages. Use it when another"
        " package catches that error to fall back on the CPU.",
        default_text="The import keeps failing only where wheelkit sees a reason, such as a"
        " fallback in the wheel's own code.",
        example="gpu",
        action_input=True,
    )
    optional: tuple[str, ...] = option(
        _LIBRARIES,
        Group.LOADING,
        "load LIB at import if it is installed, and import without it if not",
        details="Loads this library at import where it is installed, and lets the import succeed"
        " where it is not. Use it when a module reads the library's variables, which cannot wait"
        " for a first call.",
        default_text="GPU libraries that load quickly are treated like this. Heavy ones, such as"
        " cuBLAS, load on their first call.",
        example="cublas",
        action_input=True,
    )
    eager: tuple[str, ...] = option(
        _LIBRARIES,
        Group.LOADING,
        "leave LIB as it was built: the import needs it",
        help_by_command={"check": "accept that the import needs LIB"},
        details="Leaves the link to this library as it was built, so the import fails on a"
        " machine without the library. `check` then accepts that failure as intended.",
        default_text="GPU libraries become lazy, and all others stay as they were built.",
        example="cudart",
        commands=("build", "repair", "check"),
        everyday=True,
    )
    vendor: tuple[str, ...] = option(
        _LIBRARIES,
        Group.BUNDLING,
        "bundle LIB, even if it is a GPU library or lazy",
        details="Copies a library into the wheel that wheelkit would leave out, together with the"
        " libraries that it needs. GPU libraries can take hundreds of megabytes, so consider"
        " `--gpu-extra` first. A GPU driver is never bundled.",
        default_text="GPU libraries, lazy libraries and the system's own libraries are not"
        " bundled.",
        example="cudart",
        everyday=True,
    )
    exclude: tuple[str, ...] = option(
        _LIBRARIES,
        Group.BUNDLING,
        "do not bundle LIB; users install it themselves",
        details="Leaves this library out of the wheel, so each user has to install it. The wheel"
        " records the choice, and `check` then accepts it. Give a file name, a glob or a name"
        " from the catalog.",
        default_text="Every library that a user's machine may lack is bundled, except GPU"
        " libraries.",
        example="libodbc.so.2",
        help_by_command=dict.fromkeys(("show", "check"), "accept that users install LIB"),
        commands=("build", "repair", "show", "check"),
        everyday=True,
        aliases=("--no-dll", "-e"),
    )
    provided_by: tuple[tuple[str, str], ...] = option(
        repeated(values.providers, "LIB=FOLDER", "Mapping[str, str] | Texts"),
        Group.BUNDLING,
        "another wheel installs LIB, in this folder of site-packages",
        details="Says that another wheel installs this library, and in which folder under"
        " site-packages. The repaired wheel looks for the library there, and does not bundle it."
        " Your project must require that other wheel.",
        default_text="The library is bundled, unless wheelkit can tell that a requirement"
        " supplies it.",
        example="libacme.so.1=acme/lib",
        commands=("build", "repair", "show", "check"),
    )
    include: tuple[str, ...] = option(
        _LIBRARIES,
        Group.BUNDLING,
        "also bundle LIB, which the code opens by name at run time",
        details="Bundles a library that no binary links, such as a plugin that is opened with"
        " `dlopen` or `LoadLibrary`. The library keeps its file name, and the libraries that it"
        " needs are bundled too.",
        default_text="wheelkit bundles the libraries that the wheel's binaries link.",
        example="libplugin.so",
        aliases=("--add-dll",),
    )
    add_path: tuple[Path, ...] = option(
        repeated(values.folders, "DIR", "Paths"),
        Group.BUNDLING,
        "search DIR first for libraries to bundle",
        details="Looks in this folder before any other for the libraries that the wheel needs."
        " Use it when `repair` cannot find a library, or finds the wrong copy.",
        default_text="wheelkit searches where the system's loader would, and where GPU toolkits"
        " are usually installed.",
        example="/opt/acme/lib",
        help_by_command={"show": "also look for libraries in DIR"},
        commands=("build", "repair", "show"),
        everyday=True,
    )
    lazy_plugins: bool = option(
        SWITCH,
        Group.LOADING,
        "also let plugins load without their GPU libraries",
        details="Makes GPU libraries lazy in plugins too, which are the binaries that no"
        " extension module links. Take care: a program that skips a plugin which fails to load"
        " will now load it, and meet the error at the first call.",
        default_text="Plugins keep their links, and fail to load without their libraries.",
    )
    no_forgive_preloads: bool = option(
        SWITCH,
        Group.LOADING,
        "do not edit Python code that opens a GPU library during import",
        details="Leaves the Python code alone where it opens a GPU library, or looks for one of"
        " NVIDIA's packages, during import. The import then still fails on a machine without that"
        " library.",
        default_text="Such code is edited so that the import survives a missing library.",
    )
    defer_preloads: bool = option(
        SWITCH,
        Group.LOADING,
        "make the libraries that Python code opens during import wait until they are used",
        details="Where the package's Python code opens a lazy library during import, the library"
        " now loads only when it is used. That saves time and memory at import. Do not use it if"
        " another package counts on yours to load the library.",
        default_text="Python code that opens an installed library loads it at once.",
        action_input=True,
    )
    add_gpu_requirements: bool = option(
        SWITCH,
        Group.PACKAGE,
        "require NVIDIA's pip packages for the CUDA libraries that the wheel links",
        details="Adds a requirement for each CUDA library that the wheel links and that no"
        " requirement supplies yet, such as `nvidia-cublas-cu12`. Each is limited to the versions"
        " that have the linked file. Add `--gpu-extra` to make them optional.",
        default_text="The wheel's requirements stay as they are.",
        action_input=True,
    )
    gpu_extra: str | None = option(
        single(values.extra_name, "NAME"),
        Group.PACKAGE,
        "put the GPU requirements in an extra: mypkg[NAME]",
        details="Moves the requirements that supply lazy GPU libraries into this extra, and adds"
        " those that are missing, so that a plain install stays small. A wheel that links two"
        " major versions of CUDA also gets an extra for each, such as `cu12` and `cu13`. NAME"
        " then installs the older one, which works with more drivers.",
        default_text="The wheel's requirements stay as they are.",
        example="gpu",
        everyday=True,
    )
    cuda_major: int | None = option(
        number(9, 99),
        Group.LOADING,
        "the wheel's major version of CUDA, such as 12, if its files do not show it",
        details="Says which major version of CUDA the wheel was built for. It matters only for a"
        " library whose file name is the same in several versions, such as `libcurand.so.10`.",
        default_text="wheelkit tells the version from the wheel's other libraries, its"
        " requirements or its name.",
        example="12",
    )
    status_module: str | None = option(
        single(values.module_name, "NAME"),
        Group.PACKAGE,
        "add a module of this name, which tells whether the GPU libraries are there",
        details="Adds a Python module with two functions. `status()` tells which lazy libraries"
        " are loaded or missing, and `require(name)` loads one or raises `ImportError` with the"
        " reason.",
        default_text="No such module is added.",
        example="mypkg.gpu",
    )
    clear_execstack: bool = option(
        SWITCH,
        Group.PACKAGE,
        "remove requests for an executable stack, which glibc 2.41 refuses",
        details="Removes the request for an executable stack from Linux binaries, because glibc"
        " 2.41 and later refuse to load such a library. The request usually comes from an"
        " assembly file by accident. Code that really runs on the stack will crash without it.",
        default_text="The request is reported, and a library that has one is not bundled.",
    )
    copy_unsupported: bool = option(
        SWITCH,
        Group.GENERAL,
        "copy a wheel that wheelkit cannot repair, such as Pyodide's, with a warning",
        details="Copies a wheel for a platform that wheelkit does not know to the output folder,"
        " unrepaired and with a warning. Use it when one command handles the wheels of every"
        " platform.",
        default_text="Such a wheel is refused.",
    )
    jobs: int | None = option(
        number(1, 1024),
        Group.GENERAL,
        "use N threads (default: one per core)",
        details="Sets how many threads unpack, and how many compress. The main thread plans"
        " meanwhile, and with more than one job, a few others hash and write. The output is the"
        " same with any number.",
        default_text="wheelkit uses one thread for each core.",
        example="4",
        commands=("build", "repair", "show", "check"),
        aliases=("-j",),
    )

    strip: bool | None = option(
        _SWITCH_OR_UNSET,
        Group.SIZE,
        "remove debug information and symbol tables",
        details="Removes debug information and symbol tables from Linux binaries and from DLLs"
        " built with MinGW. The code runs as before, but debuggers and profilers show fewer"
        " names. `--no-strip` keeps `--max-size` from stripping.",
        default_text="Binaries are stripped only if the wheel is over `--max-size`.",
    )
    dedupe: bool | None = option(
        _SWITCH_OR_UNSET,
        Group.SIZE,
        "remove the spare copies of a library",
        details="A wheel cannot hold symbolic links, so `libfoo.so`, `libfoo.so.1` and"
        " `libfoo.so.1.2` become three full copies. This removes each copy that nothing in the"
        " wheel links or names. `--no-dedupe` keeps `--max-size` from doing so.",
        default_text="Copies are removed only if the wheel is over `--max-size`.",
    )
    compress_kernels: bool = option(
        SWITCH,
        Group.SIZE,
        "recompress CUDA kernels with zstd; users then need NVIDIA driver 550 or later",
        details="Recompresses the wheel's CUDA kernels with zstd, and keeps all of them. Users"
        " then need NVIDIA driver 550.54.14 or later, which a wheel for CUDA 13 needs anyway.",
        default_text="Kernels stay as the compiler wrote them.",
        action_input=True,
    )
    kernel_compression_level: int | None = option(
        number(1, 22),
        Group.SIZE,
        "the zstd level for --compress-kernels, from 1 to 22 (default: 9)",
        details="Sets how hard `--compress-kernels` works, from 1 to 22. Level 19 saves about a"
        " tenth more than level 9, and takes minutes on a large wheel.",
        default_text="The level is 9.",
        example="19",
    )
    drop_arch: tuple[str, ...] = option(
        _ARCHITECTURES,
        Group.SIZE,
        "remove the code for this GPU, such as V100, sm_60 or 'sm_5*'",
        details="Removes GPU code without a rebuild. An architecture such as `sm_60`, or a glob,"
        " removes exactly the code of that name. A product such as `V100` removes the machine code"
        " for its chip, except where GPUs with another chip rely on that code.",
        default_text="All GPU code stays.",
        example="sm_60",
        action_input=True,
    )
    keep_arch: tuple[str, ...] = option(
        _ARCHITECTURES,
        Group.SIZE,
        "keep only the machine code that this GPU can use, such as H100 or sm_90",
        details="Makes a wheel for the GPUs that you name, as products such as `H100` or as"
        " architectures such as `sm_90`. All the code that they can use stays, so `sm_86` also"
        " keeps `sm_80`, and other machine code is removed. PTX stays too, unless `--drop-arch`"
        " names it.",
        default_text="All GPU code stays.",
        example="H100",
        action_input=True,
    )
    max_size: int | None = option(
        _SIZE,
        Group.SIZE,
        "shrink the wheel to SIZE, or fail and say what would fit",
        help_by_command={"check": "fail if the wheel is larger than SIZE, such as 100MB"},
        details="If the repaired wheel is larger than this, wheelkit strips it and removes spare"
        " copies of libraries. If that is not enough, it fails and lists the options that would"
        " make the wheel fit; it never drops GPU code unasked. `check` only compares the wheel's"
        " size with the limit.",
        default_text="`repair` sets no limit, and `check` compares the wheel with PyPI's default"
        " limit of 100 MiB.",
        example="100MB",
        commands=("build", "repair", "check"),
        everyday=True,
        action_input=True,
    )
    split: int | None = option(
        _SIZE,
        Group.SIZE,
        "move libraries to companion wheels, until each wheel is within SIZE",
        details="Moves the largest libraries into further wheels, named `NAME-part1`,"
        " `NAME-part2` and so on, which the main wheel then requires. Each is a project of its"
        " own on the index. Use it when no other option makes the wheel small enough.",
        default_text="Each input gives one wheel.",
        example="100MB",
        action_input=True,
    )

    plat: str | None = option(
        single(values.linux_tag, "TAG"),
        Group.TAGS,
        "fail unless the wheel meets this manylinux tag",
        details="Gives the wheel this Linux platform tag, which says how old a system it runs on."
        " The repair fails if a binary needs a newer system than the tag allows.",
        default_text="The wheel keeps its manylinux or musllinux tags if it meets them, and"
        " otherwise gets the oldest that it meets.",
        example="manylinux_2_28_x86_64",
        everyday=True,
        variable="AUDITWHEEL_PLAT",
    )
    only_plat: bool = option(
        SWITCH,
        Group.TAGS,
        "with --plat, do not add an older tag that the wheel also meets",
        details="Adds only the tag of `--plat`. Use it when you do not want to support systems"
        " older than the one that you name.",
        default_text="The wheel gets the tag of `--plat`, and also the oldest tag that it meets.",
    )
    no_update_tags: bool = option(
        SWITCH,
        Group.TAGS,
        "keep the wheel's platform tags as they are",
        details="Repairs the wheel, but leaves its platform tags, and so its file name,"
        " unchanged. PyPI refuses the tag `linux_x86_64` that a fresh build has.",
        default_text="The wheel gets the tags that its binaries meet.",
    )
    disable_isa_ext_check: bool = option(
        SWITCH,
        Group.TAGS,
        "accept binaries that need a newer CPU, such as x86-64-v2",
        details="Accepts binaries that are marked as needing x86-64-v2 or later. No wheel tag can"
        " say that, so pip will also install the wheel on older CPUs, where it fails.",
        default_text="Such a binary meets no manylinux tag.",
    )

    require_archs: tuple[str, ...] = option(
        repeated(values.required_cpus, "LIST"),
        Group.MACOS,
        "fail unless every macOS binary has code for these CPUs, such as arm64",
        details="Fails unless every binary of a macOS wheel has code for each of these CPUs,"
        " which are separated by commas. For GPUs, the option is `--require-arch`.",
        default_text="Each binary must have code for the CPUs in the wheel's tag.",
        example="x86_64,arm64",
    )
    require_target_macos_version: str | None = option(
        single(values.macos_version, "N.N"),
        Group.MACOS,
        "fail if a binary needs a newer macOS than this, and raise the tag to it",
        details="Names the oldest macOS that the wheel is to support. The repair fails if a"
        " binary needs a newer one, and an older tag is raised to this version.",
        default_text="The tag is raised to the oldest macOS that every binary runs on.",
        example="12.0",
        variable="MACOSX_DEPLOYMENT_TARGET",
    )
    executable_path: Path | None = option(
        single(values.path, "DIR", "PathLike"),
        Group.MACOS,
        "the folder that @executable_path stands for (default: Python's)",
        details="A macOS library may name another by a path that starts with `@executable_path`."
        " This is the folder in which wheelkit then looks for the library to bundle.",
        default_text="It is the folder of the Python that runs wheelkit.",
        example="/opt/acme/bin",
    )
    dylibs_only: bool = option(
        SWITCH,
        Group.MACOS,
        "read only .so and .dylib files, and the libraries that they link",
        details="Repairs only the files of a macOS wheel whose names end in `.so` or `.dylib`,"
        " and the libraries that those link. Use it to leave the wheel's programs alone.",
        default_text="Every macOS binary in the wheel is repaired, whatever its name.",
        aliases=("-d",),
    )
    ignore_missing_dependencies: bool = option(
        SWITCH,
        Group.MACOS,
        "only warn if a library to bundle is not found, on any platform",
        details="Writes the wheel even if a library that it needs cannot be found. The wheel will"
        " fail for users who lack that library. If you mean to leave a library out, name it with"
        " `--exclude` instead.",
        default_text="A library that is not found stops the repair.",
    )
    no_sanitize_rpaths: bool = option(
        SWITCH,
        Group.MACOS,
        "keep the build machine's folders in the run paths of macOS binaries",
        details="A run path is a folder, stored in a binary, in which the loader looks for"
        " libraries. This keeps the run paths of macOS binaries that name folders of the build"
        " machine.",
        default_text="Those run paths are removed.",
    )

    lib_sdir: str | None = option(
        single(values.folder_suffix, "SUFFIX"),
        Group.COMPATIBLE,
        "name the folder of bundled libraries with this suffix (default: .libs, or .dylibs on"
        " macOS)",
        details="The folder of bundled libraries is named after the distribution, followed by"
        " this suffix. A suffix that starts with `/` puts the folder inside the package of that"
        " name.",
        default_text="The folder is `NAME.libs`, or `PACKAGE/.dylibs` on macOS.",
        example="/.libs",
        aliases=("-L",),
    )
    no_mangle: tuple[str, ...] = option(
        _LIBRARIES,
        Group.COMPATIBLE,
        "bundle LIB under its own name, without a hash",
        details="Bundles this library under its own file name, for code that opens it by that"
        " name. If another wheel bundles a library of the same name, both may get whichever copy"
        " loads first.",
        default_text="A bundled library gets a hash in its name, so that it cannot clash with"
        " another copy.",
        example="libacme.so.1",
    )
    no_mangle_all: bool = option(
        SWITCH,
        Group.COMPATIBLE,
        "bundle every library under its own name, without a hash",
        details="Does what `--no-mangle` does, for every bundled library.",
        default_text="A bundled library gets a hash in its name, so that it cannot clash with"
        " another copy.",
    )
    zip_compression_level: int | None = option(
        number(0, 9),
        Group.COMPATIBLE,
        "how hard to compress new and changed files, from 0 to 9 (default: 6)",
        details="Sets the compression of the files that the repair adds or changes, from 0 for"
        " none to 9 for the most. All other files are copied as they are.",
        default_text="The level is 6.",
        example="9",
        aliases=("-z",),
        variable="AUDITWHEEL_ZIP_COMPRESSION_LEVEL",
    )
    ldpaths: tuple[Path, ...] | None = option(
        single(values.folders, "DIRS", "Paths"),
        Group.COMPATIBLE,
        "search these folders in place of LD_LIBRARY_PATH and the system's",
        details="Replaces the folders in which libraries for Linux or Android are looked for. Use"
        " it when you build for another system, so that none of this machine's own libraries is"
        " bundled.",
        default_text="wheelkit searches `LD_LIBRARY_PATH` and the system's folders, but neither"
        " for an Android wheel.",
        example="/opt/sysroot/usr/lib",
    )
    patcher: str | None = option(
        choice("patchelf", "lief-patchelf", "none"),
        Group.COMPATIBLE,
        "with 'none', fail if a Linux binary would have to be edited",
        details="`none` refuses any repair that would have to edit a Linux binary. auditwheel's"
        " other values, `patchelf` and `lief-patchelf`, are accepted and change nothing.",
        default_text="wheelkit edits binaries itself.",
        example="none",
        variable="AUDITWHEEL_PATCHER",
    )
    namespace_pkg: tuple[str, ...] = option(
        repeated(values.package_names, "PKG"),
        Group.COMPATIBLE,
        "treat PKG as a namespace package, and never edit its __init__.py",
        details="Says that other wheels install files into this package too, so that its"
        " `__init__.py` must not be edited. It is rarely needed.",
        default_text="wheelkit recognises native and pkgutil-style namespace packages by itself.",
        example="acme.plugins",
    )
    custom_patch: bool = option(
        SWITCH,
        Group.COMPATIBLE,
        "add the code that finds the DLLs at each '# delvewheel: patch' line",
        details="A repaired Windows wheel has a few added lines of Python that make its DLLs"
        " findable. This puts them wherever your code has the comment `# delvewheel: patch`.",
        default_text="The lines go at the start of the package's `__init__.py`.",
    )
    include_symbols: bool = option(
        SWITCH,
        Group.COMPATIBLE,
        "also bundle each DLL's debug symbols (.pdb)",
        details="Copies the `.pdb` file that lies beside each bundled DLL, so that a debugger can"
        " show the DLL's function names.",
        default_text="Only the DLL is bundled.",
    )
    include_imports: bool = option(
        SWITCH,
        Group.COMPATIBLE,
        "also bundle each DLL's import library (.lib)",
        details="Copies the `.lib` file that lies beside each bundled DLL, so that other projects"
        " can link against the DLL.",
        default_text="Only the DLL is bundled.",
    )


def as_arguments(options: Options) -> Iterator[str]:
    """Yields the words that give these options, leaving out those that have their default."""
    for name, spec in specs_of(Options).items():
        value = getattr(options, name)
        if value != spec.kind.default:
            yield from arguments_for(name, _as_typed(value, spec.kind))


def _as_typed(value: Any, kind: Kind) -> object:
    """Undoes the conversion of a value, so that converting the result gives the value again."""
    if kind.convert is values.size:
        return f"{value}B"
    if kind.convert is values.providers:
        return [f"{library}={folder}" for library, folder in value]
    if isinstance(value, tuple) and not kind.repeats:
        return ";".join(map(str, value))
    return value
