"""Libraries that a binary needs and the wheel does not hold."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from wheelkit.catalog.system import is_libpython, is_microsoft_runtime
from wheelkit.check.hygiene import is_debug_runtime
from wheelkit.check.proxies import is_proxy_name
from wheelkit.check.subject import Subject
from wheelkit.core.binary import library_key
from wheelkit.core.results import Finding
from wheelkit.core.wording import counted
from wheelkit.graph.choices import Precision
from wheelkit.graph.model import Link
from wheelkit.rules.loading import MISSING_LIBRARY, MSVC_RUNTIME

# Every desktop has them. Most talk to its display, sound or session servers.
_DESKTOP = re.compile(
    r"lib(X[a-z]+|X11-xcb|xcb(-[\w-]+)?|xkb[\w-]+|xshmfence|wayland-[\w-]+|EGL|GLX|GLESv2|OpenGL"
    r"|gbm|drm|va(-\w+)?|fontconfig|freetype|dbus-1|udev|asound|pulse[\w-]*|nss3|nssutil3|smime3"
    r"|nspr4|plc4|plds4|gssapi_krb5|gio-2\.0|gmodule-2\.0|g[dt]k-3|cups|pcsclite|speechd"
    r"|zstd|brotli(common|dec))\.so\.?\d*"
)
_BUNDLE = (
    "Run `wheelkit repair` to bundle it. If something else provides it,"
    " pass --provided-by LIB=FOLDER or --exclude LIB."
)


class _Source(NamedTuple):
    doubt: str
    fix: str


def is_meant_to_be_lazy(subject: Subject, link: Link) -> bool:
    choice = subject.choices.loading(link)
    return choice is not None and choice.option == "lazy"


def findings(subject: Subject) -> Iterator[Finding]:
    # Where a library comes from is one question, however many binaries need it.
    by_library: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    # A module that must load speaks for the others.
    for link in sorted(subject.graph.links, key=lambda to: not subject.breaks_import(to.importer)):
        if link.provider or link.proxy or link.where == "system" or _has_own_rule(subject, link):
            continue
        key = library_key(link.name, subject.graph.platform.format)
        if subject.graph.platform.format == "pe" and is_microsoft_runtime(link.name):
            placement = subject.choices.placement(link)
            # An earlier repair leaves it outside for want of a copy, not on purpose.
            is_asked = placement is not None and placement.precision > Precision.EARLIER_REPAIR
            if not (is_asked and subject.is_provided_otherwise(link)):
                by_library[key, ""].append(_runtime_finding(subject, link))
        elif subject.is_provided_otherwise(link):
            continue
        elif source := _likely_source(subject, link):
            by_library[key, source.doubt].append(_doubted(subject, link, *source))
        else:
            yield _missing(subject, link)
    for first, *others in by_library.values():
        more = counted(len(others), "more binary needs", "more binaries need")
        yield replace(first, message=f"{first.message} {more} it.") if others else first


def _has_own_rule(subject: Subject, link: Link) -> bool:
    return (
        link.is_gpu
        or is_meant_to_be_lazy(subject, link)
        or is_proxy_name(link.name)
        or is_debug_runtime(link.name)
        or (is_libpython(link.name) and not link.importer.binary.executable)
    )


def _runtime_finding(subject: Subject, link: Link) -> Finding:
    return subject.finding(
        MSVC_RUNTIME,
        link.importer,
        f"{link.importer.member} needs {link.name}, which only some Windows machines have.",
        "Run `wheelkit repair` to bundle it, or have users install the Visual C++ Redistributable.",
        link.name,
    )


def _absence(subject: Subject, name: str) -> str:
    for other in subject.graph.foreign:
        if other.name.lower() == name.lower():
            return f"but {other.member} is for {other.binary.arch}"
    # Such as the text that a symbolic link becomes in some checkouts.
    for member in subject.wheel.members:
        if member.endswith(f"/{name}"):
            return f"but {member} is no library that can be loaded"
    return "which is not in the wheel"


def _likely_source(subject: Subject, link: Link) -> _Source | None:
    if link.needed.delayed:
        return None
    if _DESKTOP.fullmatch(link.name):
        return _Source(
            "A Linux desktop usually has it; a server or container may not.",
            "Tell users which system packages to install, and accept it with --exclude LIB.",
        )
    if supplier := subject.suppliers.of(link):
        return _Source(
            f"The requirement {supplier} may supply it.",
            "Prove it with --run, then accept it with --provided-by LIB=FOLDER.",
        )
    return None


def _cause(subject: Subject, link: Link) -> str:
    return f"{link.importer.member} needs {link.name}, {_absence(subject, link.name)}"


def _doubted(subject: Subject, link: Link, doubt: str, fix: str = _BUNDLE) -> Finding:
    message = f"{_cause(subject, link)}. {doubt}"
    return subject.finding(
        MISSING_LIBRARY, link.importer, message, fix, link.name, severity="warning"
    )


def _missing(subject: Subject, link: Link) -> Finding:
    if link.needed.delayed:
        doubt = "It is a delay import, so the first call into it will crash instead of the import."
        return _doubted(subject, link, doubt)
    if loader := subject.code.opens(link.name):
        return _doubted(subject, link, f"{loader} may load it from elsewhere.")
    cause = _cause(subject, link)
    return subject.load_failure(MISSING_LIBRARY, link.importer, cause, _BUNDLE, link.name)
