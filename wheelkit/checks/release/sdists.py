"""Whether an sdist is the source of the release's wheels, and nothing more."""

import re
from collections.abc import Iterator, Sequence

from packaging.utils import canonicalize_version

from wheelkit.checks.release.agreement import usual_wheel
from wheelkit.checks.release.fields import Fields, comparable, differences, parsed
from wheelkit.checks.release.files import File
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.formats import sniff
from wheelkit.rules import BUILD_PRODUCTS, SDIST_DIFFERS, SDIST_NAME

_BY_NAME = re.compile(r"\.(py[co]|whl|egg)$|(^|/)(CMakeCache\.txt|\.ninja_log)$")
# Static libraries, and the objects of Microsoft's compilers for x64, ARM64 and x86.
_ARCHIVE, _COFF = b"!<arch>\n", (b"\x64\x86", b"\x64\xaa", b"\x4c\x01")
_TEST_DATA = re.compile(r"(^|/)(\w*[-_])?(test(s|ing|data|[-_ ]\w+)?|fixtures?)/", re.I)
_REQUIREMENTS = {"requires-dist", "provides-extra"}


def findings(file: File, release: Sequence[File]) -> Iterator[Finding]:
    if file.sdist is None or file.fields is None:
        return
    yield from _name(file, file.fields)
    wheel = usual_wheel(release)
    if wheel and wheel.fields:
        yield from _metadata(file, file.fields, wheel, wheel.fields)
    products = sorted(name for name, head in file.sdist.heads.items() if _is_product(name, head))
    left_over = [name for name in products if "__pycache__/" in name or not _TEST_DATA.search(name)]
    if products:
        yield BUILD_PRODUCTS.finding(
            file.name,
            f"{file.name} holds the {'build products' if left_over else 'compiled test data'}"
            f" {listed(left_over or products, 3)}.",
            "Build it from a clean checkout, or exclude those files in the backend's settings.",
            severity="error" if left_over else "note",
        )


def _is_product(name: str, head: bytes) -> bool:
    # Text may start with MZ, and a Java class like a fat Mach-O file.
    if sniff(head):
        return bool(re.search(rb"[^\s -~]", head)) and not name.endswith(".class")
    is_object = name.endswith((".o", ".obj")) and head.startswith(_COFF)
    return is_object or head == _ARCHIVE or bool(_BY_NAME.search(name))


def _name(file: File, fields: Fields) -> Iterator[Finding]:
    named = {"name": {file.project}, "version": {canonicalize_version(file.version)}}
    for found in differences(fields, {k: frozenset(v) for k, v in named.items()}, named):
        message = f"The PKG-INFO of {file.name} does not fit the file's name: {found}."
        yield SDIST_DIFFERS.finding(file.name, message, "Build it again, and do not rename it.")
    if file.name != (expected := f"{file.project.replace('-', '_')}-{file.version}.tar.gz"):
        message = f"PyPI takes {file.name} only as {expected}."
        yield SDIST_NAME.finding(file.name, message, "Build it with a current backend.")


def _edited_by_repair(wheel: File) -> frozenset[str]:
    """The requirements that `repair` has added or removed, spelled as `Fields` has them."""
    texts = wheel.manifest.requirements_added | wheel.manifest.requirements_removed
    lines = "".join(f"Requires-Dist: {text}\n" for text in texts)
    return parsed(lines).get("requires-dist", frozenset())


def _metadata(file: File, stated: Fields, wheel: File, built: Fields) -> Iterator[Finding]:
    """From Metadata 2.2 on, an sdist promises every field that it does not call dynamic."""
    own, others = comparable(stated), dict(comparable(built))
    is_promise = not stated.get("metadata-version", frozenset()) <= {"1.0", "1.1", "1.2", "2.1"}
    names = {*own, *others} if is_promise else own.keys() & {"requires-python", *_REQUIREMENTS}
    names -= {"name", "version", *stated.get("dynamic", ())}
    # Whoever builds from source gets a wheel that is not split.
    pins = tuple(f"{name}==" for name in wheel.manifest.companions)
    required = others.get("requires-dist", ())
    others["requires-dist"] = frozenset(each for each in required if not each.startswith(pins))
    if found := "; ".join(differences(own, others, names)):
        fix = "Build the sdist and the wheels from one commit."
        differing = others["requires-dist"] ^ own.get("requires-dist", set())
        others_agree = not any(differences(own, others, names - _REQUIREMENTS))
        is_repairs = others_agree and bool(differing) and differing <= _edited_by_repair(wheel)
        if is_repairs:
            fix = "`repair` changed the wheels' requirements. State those in pyproject.toml."
        message = f"The metadata of {file.name} is not that of {wheel.name}: {found}."
        yield SDIST_DIFFERS.finding(
            file.name, message, fix, severity="warning" if is_repairs else None
        )
