"""What PyPI asks of a wheel's name, size and content."""

import re
from collections.abc import Iterator
from itertools import product

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelkit.archive import Wheel
from wheelkit.archive.wheel.metadata import field_values
from wheelkit.core.results import Finding
from wheelkit.core.wording import in_megabytes, listed, sized
from wheelkit.pysource.facts import PythonFacts
from wheelkit.rules import (
    LOCAL_VERSION,
    OBFUSCATED_CODE,
    OVER_MAX_SIZE,
    PLATFORM_TAG,
    TAG_MISMATCH,
    WHEEL_NAME,
    WHEEL_TOO_LARGE,
)

_ACCEPTED_TAG = re.compile(
    r"any|win32|win_(amd64|arm64|ia64)|linux_armv[67]l"
    r"|manylinux(1|2010)_(x86_64|i686)|manylinux2014_(x86_64|i686|aarch64|armv7l|ppc64(le)?|s390x)"
    r"|(many|musl)linux_\d+_\d+_(x86_64|i686|aarch64|armv7l|ppc64le|s390x|riscv64)"
    r"|manylinux_\d+_\d+_ppc64"
    # PyPI adds each macOS release, so later ones pass.
    r"|macosx_(10_\d+|(1[1-5]|2[6-9]|[3-9]\d)_0)"
    r"_(ppc(64)?|i386|x86_64|arm64|intel|fat(3|64)?|universal2?)"
    r"|ios_\d+_\d+_(arm64|x86_64)_iphone(os|simulator)"
    r"|android_\d+_(armeabi_v7a|arm64_v8a|x86(_64)?)|pyemscripten_\d+_\d+_wasm32"
)
_DEFAULT_LIMIT = 100 << 20
_HIGHEST_LIMIT = 1 << 30
# These marks are spelled so that this file does not match them.
_PYARMOR = re.compile(rb"__pyarmor_(_\(__name__, __file__,|(enter|exit|assert|bcc)__)")
_SOURCEDEFENDER = [b"---%s PYE FILE---" % edge for edge in (b"BEGIN", b"END")]


def findings(wheel: Wheel, code: PythonFacts) -> Iterator[Finding]:
    name = wheel.filename
    refused = [tag for tag in name.platform_tags if not _ACCEPTED_TAG.fullmatch(tag.lower())]
    if refused:
        is_plain_linux = refused[0].startswith("linux_")
        fix = (
            "Run `wheelkit repair` to set a portable tag." if is_plain_linux else "Retag the wheel."
        )
        yield PLATFORM_TAG.finding(
            None,
            f"PyPI refuses the tag {listed(refused)}.",
            fix,
            remedy=() if is_plain_linux else None,
        )
    yield from _name_faults(wheel)
    if "+" in name.version:
        fix = "Drop it, or pass --private-index if the wheel is not for PyPI."
        yield LOCAL_VERSION.finding(None, f"The version {name.version} has a local part.", fix)

    for member, text in code.files((".py", ".pye")):
        if _PYARMOR.search(text) or all(mark in text for mark in _SOURCEDEFENDER):
            yield OBFUSCATED_CODE.finding(
                member, f"{member} is encrypted.", "Publish plain source."
            )


def _name_faults(wheel: Wheel) -> Iterator[Finding]:
    name = wheel.filename
    fix = "Build with a current build backend, and do not rename the wheel."
    for project in field_values(wheel.metadata, "Name")[:1]:
        expected = canonicalize_name(project).replace("-", "_")
        if name.distribution != expected:
            message = f"The file name must start with {expected}, not {name.distribution}."
            yield WHEEL_NAME.finding(None, message, fix)
    for version in field_values(wheel.metadata, "Version")[:1]:
        try:
            agree = Version(version) == Version(name.version)
        except InvalidVersion:
            agree = version == name.version  # the metadata rule reports it
        if not agree:
            message = f"The file name has the version {name.version}, but METADATA has {version}."
            yield WHEEL_NAME.finding(None, message, fix)

    stated = field_values(wheel.wheel_file, "Tag")
    if set().union(*map(_expanded, stated)) != {tag.lower() for tag in name.tags}:
        yield TAG_MISMATCH.finding(
            f"{wheel.dist_info}/WHEEL",
            f"WHEEL lists {listed(stated) or 'no tag'}, but the file name has {listed(name.tags)}.",
            "Retag the wheel with `python -m wheel tags`.",
        )


def _expanded(tag: str) -> set[str]:
    """Expands a compressed tag such as py2.py3-none-any, which some backends write in WHEEL.

    No real tag has 16 alternatives in one part, so the splitting stops there.
    """
    parts = (part.split(".", 16) for part in tag.lower().split("-", 2))
    return set(map("-".join, product(*parts)))


def size_findings(size: int, limit: int | None) -> Iterator[Finding]:
    see = "`wheelkit show --sizes` says what would shrink it."
    if limit and size > limit:
        message = f"The wheel has {in_megabytes(size)}; --max-size is {in_megabytes(limit)}."
        yield OVER_MAX_SIZE.finding(None, message, see)
    if size > _HIGHEST_LIMIT:
        message = f"The wheel has {sized(size)}; PyPI takes at most {sized(_HIGHEST_LIMIT)}."
        yield WHEEL_TOO_LARGE.finding(None, message, f"{see} Or use an index of your own.")
    elif size > _DEFAULT_LIMIT and not limit:
        message = f"The wheel has {sized(size)}; PyPI's default limit is {sized(_DEFAULT_LIMIT)}."
        fix = f"{see} Or ask PyPI to raise the project's limit."
        yield WHEEL_TOO_LARGE.finding(None, message, fix, severity="warning")
