"""Every option of repair, once. Config keys, flags and API keywords are made from these fields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from wheelkit.config import values


class OptionSpec(NamedTuple):
    convert: Callable[[object], object]
    help: str
    # None for a switch.
    metavar: str | None = None
    repeats: bool = False
    # Other spellings on the command line.
    aliases: tuple[str, ...] = ()
    # Its heading in --help; "" for the main list.
    group: str = ""
    # An environment variable that gives the value when neither an option nor the config does.
    variable: str = ""


def option(default: object, spec: OptionSpec) -> Any:
    return field(default=default, metadata={"spec": spec})


def switch(help: str, *aliases: str) -> Any:
    return option(False, OptionSpec(values.flag, help, aliases=aliases))


def repeated(convert: Callable[[object], object], metavar: str, help: str, *aliases: str) -> Any:
    return option((), OptionSpec(convert, help, metavar, repeats=True, aliases=aliases))


def single(convert: Callable[[object], object], metavar: str, help: str, *aliases: str) -> Any:
    return option(None, OptionSpec(convert, help, metavar, aliases=aliases))


def _libraries(help: str, *aliases: str) -> Any:
    return repeated(values.library_patterns, "LIB", help, *aliases)


SIZE = "making it smaller"
TAGS = "Linux platform tags"
MACOS = "macOS, as in delocate"
COMPATIBLE = "as in auditwheel and delvewheel"
IGNORED = "accepted from their scripts, with nothing left to do"


def _under(group: str, declared: Any, variable: str = "") -> Any:
    return option(
        declared.default, declared.metadata["spec"]._replace(group=group, variable=variable)
    )


@dataclass(frozen=True, kw_only=True)
class Options:
    lazy: tuple[str, ...] = _libraries(
        "load it on its first call, even if it is cheap to load or a handler guards the import"
    )
    needed: tuple[str, ...] = _libraries(
        "give it a proxy, but let the import fail if it is missing"
    )
    optional: tuple[str, ...] = _libraries(
        "load it at import if it is installed, and carry on if not; for a module that reads its"
        " variables"
    )
    eager: tuple[str, ...] = _libraries("leave it eager; --eager gpu turns the default off")
    vendor: tuple[str, ...] = _libraries("bundle it, even if it is a GPU library or lazy")
    exclude: tuple[str, ...] = _libraries(
        "do not bundle it; something else provides it", "--no-dll", "-e"
    )
    provided_by: tuple[tuple[str, str], ...] = repeated(
        values.providers, "LIB=FOLDER", "another wheel ships it in this folder under site-packages"
    )
    include: tuple[str, ...] = _libraries(
        "bundle, under its own name, a library that is opened at run time", "--add-dll"
    )
    add_path: tuple[Path, ...] = repeated(
        values.folders, "DIR", "look here first for libraries to bundle"
    )
    lazy_plugins: bool = switch("also convert binaries that no extension module imports")
    no_forgive_preloads: bool = switch(
        "do not edit Python code that fails to preload a missing GPU library"
    )
    defer_preloads: bool = switch("keep the package's own Python code from loading lazy libraries")
    add_gpu_requirements: bool = switch("require the distributions that supply its GPU libraries")
    gpu_extra: str | None = single(
        values.extra_name, "NAME", "move requirements that only supply lazy libraries to this extra"
    )
    cuda_major: int | None = single(
        values.integer_in(9, 99),
        "N",
        "the CUDA major to look for, where the wheel does not show it",
    )
    status_module: str | None = single(
        values.module_name, "NAME", "add a module with status() and require(lib)"
    )
    clear_execstack: bool = switch("clear requests for an executable stack")
    copy_unsupported: bool = switch("copy a wheel of another platform through, with a warning")
    jobs: int | None = single(
        values.integer_in(1, 1024), "N", "threads to use; the default is one per core", "-j"
    )

    strip: bool = _under(SIZE, switch("remove debug information and symbol tables"))
    dedupe: bool = _under(SIZE, switch("ship identical libraries once, where nothing names a copy"))
    compress_kernels: bool = _under(
        SIZE, switch("recompress CUDA code with zstd; needs driver 550")
    )
    kernel_compression_level: int | None = _under(
        SIZE, single(values.integer_in(1, 22), "N", "for --compress-kernels; default: 9")
    )
    drop_arch: tuple[str, ...] = _under(
        SIZE,
        repeated(values.architectures, "ARCH", "remove this GPU code, such as sm_60 or 'sm_5*'"),
    )
    keep_arch: tuple[str, ...] = _under(
        SIZE, repeated(values.architectures, "ARCH", "remove all other machine code; PTX stays")
    )
    max_size: int | None = _under(
        SIZE,
        single(
            values.size, "SIZE", "fail if the wheel is larger; a repair first strips and dedupes"
        ),
    )
    split: int | None = _under(
        SIZE,
        single(
            values.size, "SIZE", "move libraries to companion wheels, until each is within this"
        ),
    )

    plat: str | None = _under(
        TAGS,
        single(values.linux_tag, "TAG", "the tag to meet; default: the oldest that holds"),
        "AUDITWHEEL_PLAT",
    )
    only_plat: bool = _under(TAGS, switch("do not add an older tag that also holds"))
    no_update_tags: bool = _under(TAGS, switch("keep the wheel's tags as they are"))
    disable_isa_ext_check: bool = _under(TAGS, switch("accept code for x86-64-v2 and later"))

    require_archs: tuple[str, ...] = _under(
        MACOS, repeated(values.macos_arches, "LIST", "architectures that every binary must have")
    )
    require_target_macos_version: str | None = _under(
        MACOS,
        single(values.macos_version, "N.N", "refuse newer binaries, and raise the tag to it"),
        "MACOSX_DEPLOYMENT_TARGET",
    )
    executable_path: Path | None = _under(
        MACOS, single(values.path, "DIR", "stands for @executable_path; default: Python's")
    )
    dylibs_only: bool = _under(
        MACOS, switch("read only .so and .dylib files, and their links", "-d")
    )
    ignore_missing_dependencies: bool = _under(
        MACOS, switch("only warn of a library that is not found; on every platform")
    )
    no_sanitize_rpaths: bool = _under(MACOS, switch("keep the build machine's run paths"))

    lib_sdir: str | None = _under(
        COMPATIBLE,
        single(
            values.folder_suffix,
            "SUFFIX",
            "of the libraries' folder; default: .libs or .dylibs",
            "-L",
        ),
    )
    no_mangle: tuple[str, ...] = _under(COMPATIBLE, _libraries("bundle it under its own name"))
    no_mangle_all: bool = _under(COMPATIBLE, switch("bundle every library under its own name"))

    zip_compression_level: int | None = _under(
        COMPATIBLE,
        single(values.integer_in(0, 9), "N", "for new and changed members; default: 6", "-z"),
        "AUDITWHEEL_ZIP_COMPRESSION_LEVEL",
    )
    ldpaths: tuple[Path, ...] | None = _under(
        COMPATIBLE,
        single(values.folders, "DIRS", "search these, not LD_LIBRARY_PATH and the system"),
    )
    patcher: str | None = _under(
        COMPATIBLE,
        single(
            values.one_of("patchelf", "lief-patchelf", "none"),
            "NAME",
            "none refuses to edit ELF files; other names change nothing",
        ),
        "AUDITWHEEL_PATCHER",
    )
    namespace_pkg: tuple[str, ...] = _under(
        COMPATIBLE, repeated(values.package_names, "PKG", "never patch this package's __init__.py")
    )
    custom_patch: bool = _under(COMPATIBLE, switch("patch at each '# delvewheel: patch' line"))
    include_symbols: bool = _under(COMPATIBLE, switch("bundle each DLL's .pdb file too"))
    include_imports: bool = _under(COMPATIBLE, switch("bundle each DLL's .lib file too"))

    allow_pure_python_wheel: bool = _under(IGNORED, switch(""))
    ignore_existing: bool = _under(IGNORED, switch("", "--ignore-in-wheel"))
    analyze_existing: bool = _under(IGNORED, switch(""))
    analyze_existing_exes: bool = _under(IGNORED, switch(""))
    with_mangle: bool = _under(IGNORED, switch(""))
    no_diagnostic: bool = _under(IGNORED, switch(""))
    extract_dir: str | None = _under(IGNORED, single(values.text, "DIR", ""))
    check_archs: bool = _under(IGNORED, switch("", "-k"))
    sanitize_rpaths: bool = _under(IGNORED, switch(""))
    verbose: bool = _under(IGNORED, switch("", "-v"))


def specs_of(options: type[Any]) -> dict[str, OptionSpec]:
    """By field name, which with `-` for `_` is also the config key and the flag."""
    return {each.name: each.metadata["spec"] for each in fields(options)}


def as_arguments(options: Options) -> Iterator[str]:
    """The command line that gives these options."""
    for name, spec in specs_of(Options).items():
        value, flag = getattr(options, name), "--" + name.replace("_", "-")
        if value == getattr(Options, name):
            continue
        if spec.metavar is None:
            yield flag
        elif spec.repeats:
            for each in value:
                yield from (flag, "=".join(each) if isinstance(each, tuple) else str(each))
        else:
            text = ";".join(map(str, value)) if isinstance(value, tuple) else str(value)
            yield from (flag, text + "B" * (spec.convert is values.size))
