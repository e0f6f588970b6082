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
_SIZE = single(values.size, "SIZE")


@dataclass(frozen=True, kw_only=True)
class Options:
    lazy: tuple[str, ...] = option(
        _LIBRARIES,
        Group.LOADING,
        "also load LIB on first use",
        help_by_command={"check": "expect LIB to load on first use"},
        commands=("build", "repair", "check"),
        everyday=True,
        action_input=True,
    )
    needed: tuple[str, ...] = option(
        _LIBRARIES,
        Group.LOADING,
        "load LIB on first use, but let the import fail if it is missing",
        action_input=True,
    )
    optional: tuple[str, ...] = option(
        _LIBRARIES,
        Group.LOADING,
        "load LIB at import if it is installed, and carry on if not; use this when a module reads"
        " LIB's variables",
        action_input=True,
    )
    eager: tuple[str, ...] = option(
        _LIBRARIES,
        Group.LOADING,
        "keep loading LIB at import",
        help_by_command={"check": "accept that LIB loads at import"},
        commands=("build", "repair", "check"),
        everyday=True,
    )
    vendor: tuple[str, ...] = option(
        _LIBRARIES,
        Group.BUNDLING,
        "bundle LIB even though it is a GPU library or lazy",
        everyday=True,
    )
    exclude: tuple[str, ...] = option(
        _LIBRARIES,
        Group.BUNDLING,
        "do not bundle LIB; users install it themselves",
        commands=("build", "repair", "show", "check"),
        everyday=True,
        aliases=("--no-dll", "-e"),
    )
    provided_by: tuple[tuple[str, str], ...] = option(
        repeated(values.providers, "LIB=FOLDER", "Mapping[str, str] | Texts"),
        Group.BUNDLING,
        "another wheel ships LIB, in this folder under site-packages",
        commands=("build", "repair", "show", "check"),
    )
    include: tuple[str, ...] = option(
        _LIBRARIES,
        Group.BUNDLING,
        "bundle, under its own name, a library that is opened at run time",
        aliases=("--add-dll",),
    )
    add_path: tuple[Path, ...] = option(
        repeated(values.folders, "DIR", "Paths"),
        Group.BUNDLING,
        "search DIR first for libraries to bundle",
        commands=("build", "repair", "show"),
        everyday=True,
    )
    lazy_plugins: bool = option(
        SWITCH, Group.LOADING, "also convert binaries that no extension module imports"
    )
    no_forgive_preloads: bool = option(
        SWITCH, Group.LOADING, "do not edit Python code that fails to preload a missing GPU library"
    )
    defer_preloads: bool = option(
        SWITCH,
        Group.LOADING,
        "keep the package's own Python code from loading lazy libraries",
        action_input=True,
    )
    add_gpu_requirements: bool = option(
        SWITCH,
        Group.PACKAGE,
        "require the distributions that supply the wheel's GPU libraries",
        action_input=True,
    )
    gpu_extra: str | None = option(
        single(values.extra_name, "NAME"),
        Group.PACKAGE,
        "make the GPU requirements an extra: pkg[NAME]",
        everyday=True,
    )
    cuda_major: int | None = option(
        number(9, 99), Group.LOADING, "the CUDA major to look for, where the wheel does not show it"
    )
    status_module: str | None = option(
        single(values.module_name, "NAME"),
        Group.PACKAGE,
        "add a module with status() and require(lib)",
    )
    clear_execstack: bool = option(SWITCH, Group.PACKAGE, "clear requests for an executable stack")
    copy_unsupported: bool = option(
        SWITCH, Group.GENERAL, "copy a wheel of an unknown platform through, with a warning"
    )
    jobs: int | None = option(
        number(1, 1024),
        Group.GENERAL,
        "use N threads (default: one per core)",
        commands=("build", "repair", "show", "check"),
        aliases=("-j",),
    )

    strip: bool = option(SWITCH, Group.SIZE, "remove debug information and symbol tables")
    dedupe: bool = option(
        SWITCH, Group.SIZE, "ship identical libraries once, where nothing names a copy"
    )
    compress_kernels: bool = option(
        SWITCH,
        Group.SIZE,
        "recompress CUDA code with zstd, which then needs driver 550",
        action_input=True,
    )
    kernel_compression_level: int | None = option(
        number(1, 22), Group.SIZE, "the level for --compress-kernels (default: 9)"
    )
    drop_arch: tuple[str, ...] = option(
        _ARCHITECTURES,
        Group.SIZE,
        "remove this GPU code, such as sm_60 or 'sm_5*'",
        action_input=True,
    )
    keep_arch: tuple[str, ...] = option(
        _ARCHITECTURES,
        Group.SIZE,
        "remove the machine code for all other GPUs; PTX stays",
        action_input=True,
    )
    max_size: int | None = option(
        _SIZE,
        Group.SIZE,
        "shrink the wheel to SIZE, or fail and say what would fit",
        help_by_command={"check": "fail if the wheel is larger than SIZE, such as 100MB"},
        commands=("build", "repair", "check"),
        everyday=True,
        action_input=True,
    )
    split: int | None = option(
        _SIZE,
        Group.SIZE,
        "move libraries to companion wheels, until each wheel is within SIZE",
        action_input=True,
    )

    plat: str | None = option(
        single(values.linux_tag, "TAG"),
        Group.TAGS,
        "fail unless the wheel meets this manylinux tag",
        everyday=True,
        variable="AUDITWHEEL_PLAT",
    )
    only_plat: bool = option(SWITCH, Group.TAGS, "do not add an older tag that also holds")
    no_update_tags: bool = option(SWITCH, Group.TAGS, "keep the wheel's tags as they are")
    disable_isa_ext_check: bool = option(SWITCH, Group.TAGS, "accept code for x86-64-v2 and later")

    require_archs: tuple[str, ...] = option(
        repeated(values.required_cpus, "LIST"),
        Group.MACOS,
        "fail unless every binary has code for these CPUs, such as arm64",
    )
    require_target_macos_version: str | None = option(
        single(values.macos_version, "N.N"),
        Group.MACOS,
        "refuse binaries for a newer macOS, and raise the tag to this one",
        variable="MACOSX_DEPLOYMENT_TARGET",
    )
    executable_path: Path | None = option(
        single(values.path, "DIR", "PathLike"),
        Group.MACOS,
        "the folder that @executable_path stands for (default: Python's)",
    )
    dylibs_only: bool = option(
        SWITCH, Group.MACOS, "read only .so and .dylib files, and their links", aliases=("-d",)
    )
    ignore_missing_dependencies: bool = option(
        SWITCH, Group.MACOS, "only warn of a library that is not found, on every platform"
    )
    no_sanitize_rpaths: bool = option(SWITCH, Group.MACOS, "keep the build machine's run paths")

    lib_sdir: str | None = option(
        single(values.folder_suffix, "SUFFIX"),
        Group.COMPATIBLE,
        "the end of the name of the libraries' folder (default: .libs or .dylibs)",
        aliases=("-L",),
    )
    no_mangle: tuple[str, ...] = option(
        _LIBRARIES, Group.COMPATIBLE, "bundle LIB under its own name"
    )
    no_mangle_all: bool = option(
        SWITCH, Group.COMPATIBLE, "bundle every library under its own name"
    )
    zip_compression_level: int | None = option(
        number(0, 9),
        Group.COMPATIBLE,
        "the level for new and changed members (default: 6)",
        aliases=("-z",),
        variable="AUDITWHEEL_ZIP_COMPRESSION_LEVEL",
    )
    ldpaths: tuple[Path, ...] | None = option(
        single(values.folders, "DIRS", "Paths"),
        Group.COMPATIBLE,
        "search these folders, not LD_LIBRARY_PATH and the system's",
    )
    patcher: str | None = option(
        choice("patchelf", "lief-patchelf", "none"),
        Group.COMPATIBLE,
        "none refuses to edit ELF files; other names change nothing",
        variable="AUDITWHEEL_PATCHER",
    )
    namespace_pkg: tuple[str, ...] = option(
        repeated(values.package_names, "PKG"),
        Group.COMPATIBLE,
        "never patch this package's __init__.py",
    )
    custom_patch: bool = option(
        SWITCH, Group.COMPATIBLE, "patch at each '# delvewheel: patch' line"
    )
    include_symbols: bool = option(SWITCH, Group.COMPATIBLE, "bundle each DLL's .pdb file too")
    include_imports: bool = option(SWITCH, Group.COMPATIBLE, "bundle each DLL's .lib file too")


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
