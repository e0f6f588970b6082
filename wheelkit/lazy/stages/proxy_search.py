"""Where a lazy library will be looked for."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import TypeVar

from wheelkit.analysis import Link, LoadModel
from wheelkit.formats import for_format, unhashed
from wheelkit.lazy.laziness import searched_for
from wheelkit.proxy.spec import Search

_Item = TypeVar("_Item")


def search_for(
    model: LoadModel,
    links: Sequence[Link],
    folder: str,
    major: int | None,
    functions: Sequence[str] | None,
) -> Search:
    """For a proxy in `folder` that serves these links to one library.

    `functions` are those whose first calls reach the hook, or None if the library loads at import.
    """
    link, platform, catalog = links[0], model.platform, model.catalog
    library, format, arch = link.library, platform.format, platform.arch
    itself = [library] if library else []
    group = library and library.group
    relatives = itself + [each for each in catalog.libraries if group and each.group == group]
    provided = list(filter(None, [model.choices.providing_folder(link)]))
    run_path = _distinct(*(searched_for(model, each, major) for each in links))
    advice = {
        glob: each.advice(major) for each in relatives for glob in for_format(each.files, format)
    }
    callers = tuple(name for name in functions or () if library and library.needs_companions(name))
    is_partial = len(callers) < len(functions or ())
    companions = library.companions(unhashed(link.name), format, major) if library else ()
    return Search(
        driver=bool(library and (library.driver or library.system) and not link.provider),
        family=f"{library.family} {major or ''}" if library and library.family else "",
        site=posixpath.relpath(platform.site, folder),
        shipped_in=posixpath.relpath(link.provider.folder, folder) if link.provider else "",
        run_path=tuple(posixpath.relpath(to, folder) if own else to for to, own in run_path),
        pip_folders=_distinct(
            provided, *(each.pip_folders(format, arch, major) for each in itself)
        ),
        other_folders=_distinct(provided, *(e.pip_folders(format, arch, major) for e in relatives)),
        homes=_distinct(*(each.homes for each in relatives)),
        companions=() if is_partial and not callers else companions,
        companion_callers=callers if is_partial else (),
        drivers=for_format(_distinct(*(e.files for e in catalog.libraries if e.driver)), format),
        relatives=tuple(advice.items()),
    )


def _distinct(*groups: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))
