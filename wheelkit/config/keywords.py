"""The keywords of the Python API, for type checkers. A test keeps them equal to the options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

PathLike = str | os.PathLike[str]
Texts = str | Iterable[str]
Paths = PathLike | Iterable[PathLike]


class _Common(TypedDict, total=False):
    exclude: Texts
    provided_by: Mapping[str, str] | Texts
    jobs: int | None


class _Running(TypedDict, total=False):
    run: bool
    run_code: str | None
    run_file: PathLike | None
    python: PathLike | None
    run_timeout: float
    run_extra: Texts


class _Waiving(TypedDict, total=False):
    ignore: Texts
    strict: bool


class _Checking(_Running, _Waiving, total=False):
    against: PathLike | None
    require_arch: Texts
    only_bundled: Texts | None
    private_index: bool


class ShowKeywords(_Common, total=False):
    add_path: Paths


class CheckKeywords(_Common, _Checking, total=False):
    release: bool
    eager: Texts
    max_size: str | None


class RepairKeywords(ShowKeywords, _Running, _Waiving, total=False):
    lazy: Texts
    needed: Texts
    optional: Texts
    no_forgive_preloads: bool
    defer_preloads: bool
    add_gpu_requirements: bool
    eager: Texts
    vendor: Texts
    include: Texts
    lazy_plugins: bool
    gpu_extra: str | None
    cuda_major: int | None
    status_module: str | None
    clear_execstack: bool
    copy_unsupported: bool
    plat: str | None
    only_plat: bool
    no_update_tags: bool
    disable_isa_ext_check: bool
    require_archs: Texts
    require_target_macos_version: str | None
    executable_path: PathLike | None
    dylibs_only: bool
    ignore_missing_dependencies: bool
    no_sanitize_rpaths: bool
    lib_sdir: str | None
    no_mangle: Texts
    no_mangle_all: bool
    strip: bool
    dedupe: bool
    compress_kernels: bool
    kernel_compression_level: int | None
    drop_arch: Texts
    keep_arch: Texts
    max_size: str | None
    split: str | None
    zip_compression_level: int | None
    ldpaths: Paths | None
    patcher: Literal["patchelf", "lief-patchelf", "none"] | None
    namespace_pkg: Texts
    custom_patch: bool
    include_symbols: bool
    include_imports: bool


class BuildKeywords(RepairKeywords, _Checking, total=False):
    config_setting: Mapping[str, str | Sequence[str]] | Texts
    build_python: Paths
    no_isolation: bool
    installer: Literal["pip", "uv"] | None
    no_check: bool
