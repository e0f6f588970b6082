"""Says why a library is not bundled."""

from __future__ import annotations

import os
from collections.abc import Iterator

from wheelkit.catalog.system import is_microsoft_runtime
from wheelkit.core.wording import listed
from wheelkit.graph.host import HostLibrary, HostSearch
from wheelkit.graph.model import Link
from wheelkit.repair.draft import Draft


def places(search: HostSearch) -> str:
    """Ends a sentence, and adds one for each copy that could not serve."""
    return f"{listed(search.folders, len(search.folders)) or 'no folder'}.{_seen(search)}"


def _seen(search: HostSearch) -> str:
    return "".join(f" {reason}." for reason in search.rejected)


def report_missing(draft: Draft, link: Link, search: HostSearch) -> None:
    importer = link.importer
    asked = draft.choices.placement(link) is not None
    if is_microsoft_runtime(link.name) and not asked:
        message = (
            f"{importer.member} needs {link.name}, part of Microsoft's C++ runtime,"
            f" which users must have installed.{_seen(search)}"
        )
        fix = "To bundle it, pass the folder of a copy to --add-path."
        draft.report("msvc-runtime", "warning", importer, message, fix, link.name)
        return
    draft.report(
        "missing-library",
        # The import works without a library that is delay-loaded.
        "warning" if link.needed.delayed and not asked else "error",
        importer,
        f"{importer.member} needs {link.name}, which is neither in the wheel nor in"
        f" {places(search)}",
        "".join(_likely_slips(draft, link.name))
        + "Pass the folder of a copy for the wheel's platform to --add-path. If something else"
        " provides it, use --exclude or --provided-by; if it is optional, --lazy.",
        link.name,
    )


def _likely_slips(draft: Draft, name: str) -> Iterator[str]:
    for folder in draft.options.add_path:
        if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises for a long name
            yield f"--add-path {folder} is not a folder. "
    for pattern in draft.options.exclude:
        if name.startswith((f"{pattern}.", f"{pattern}-")):
            yield f"--exclude {pattern} does not match it, but '{pattern}*' would. "


def report_stale_runtime(draft: Draft, link: Link, newest: HostLibrary) -> None:
    needed, found = (
        "{}.{}".format(*binary.linker_version) for binary in (link.importer.binary, newest.binary)
    )
    draft.report(
        "stale-msvc-runtime",
        "error",
        link.importer,
        f"{link.importer.member} was linked by Visual C++ {needed}, but the newest {link.name}"
        f" found, {newest.path}, is from {found} and could crash it.",
        f"Pass the folder of a newer copy to --add-path, or use --exclude {link.name}.",
        link.name,
    )


def report_driver(draft: Draft, name: str, link: Link | None) -> None:
    draft.report(
        "vendored-driver",
        "error",
        link.importer if link else None,
        f"{name} cannot be bundled: a driver must match the user's kernel module.",
        "Leave it out of --vendor and --include, and link it by its own name.",
        name,
    )


def report_foundation(draft: Draft, name: str, link: Link | None) -> None:
    draft.report(
        "vendored-system-library",
        "error",
        link.importer if link else None,
        f"{name} cannot be bundled: it is part of the operating system.",
        "Leave it out of --vendor and --include.",
        name,
    )


def report_already_external(draft: Draft, link: Link, *, is_named: bool) -> None:
    draft.report(
        "already-lazy",
        "error" if is_named else "warning",
        link.importer,
        f"An earlier repair made {link.name} lazy and external for {link.importer.member},"
        " so --vendor cannot apply.",
        "Repair the wheel as it was built.",
        link.name,
    )


def report_external_gpu_libraries(draft: Draft) -> None:
    """auditwheel and delvewheel bundle these, so a script that came from them needs telling."""
    names = [
        link.name
        for link in draft.graph.links
        if link.library and link.is_gpu and not link.is_driver
        if not (link.provider or link.proxy or draft.choices.placement(link))
    ]
    if names:
        draft.report(
            "gpu-library-external",
            "note",
            None,
            f"GPU libraries are not bundled, so users supply {listed(sorted(names))}.",
            "To bundle them, pass --vendor gpu; add --eager gpu to also load them at import, as"
            " auditwheel and delvewheel do.",
        )
