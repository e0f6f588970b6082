"""Where a lazy library will be looked for.

The search is made at run time by the hook, wheelkit's compiled helper, on behalf of the proxy that
stands in for the library. `major` is the CUDA major version throughout.
"""

import posixpath
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar

from wheelkit.analysis import Link, LoadModel
from wheelkit.catalog import Library
from wheelkit.formats import for_format, unhashed
from wheelkit.lazy.search_folders import searched_for
from wheelkit.proxy.spec import Search

_Item = TypeVar("_Item")


def search_for(
    model: LoadModel,
    links: Sequence[Link],
    folder: str,
    major: int | None,
    functions: Sequence[str] | None,
) -> Search:
    """Where the hook is to look, for a proxy in `folder` that serves these links to one library.

    `functions` are those whose first calls reach the hook, or None if the library loads at import.
    """
    link = links[0]
    library = link.library
    itself = [library] if library else []
    relatives = itself + _group_of(model, library)
    companions, callers = _companions(model, link, major, functions or ())
    is_from_system = library is not None and (library.driver or library.system)
    return Search(
        driver=is_from_system and not link.provider,
        family=f"{library.family} {major or ''}" if library and library.family else "",
        site=posixpath.relpath(model.platform.site, folder),
        shipped_in=posixpath.relpath(link.provider.folder, folder) if link.provider else "",
        run_path=_run_path(model, links, folder, major),
        pip_folders=_pip_folders(model, link, itself, major),
        other_folders=_pip_folders(model, link, relatives, major),
        homes=_distinct(relative.homes for relative in relatives),
        companions=companions,
        companion_callers=callers,
        drivers=_driver_files(model),
        relatives=_advice_by_glob(model, relatives, major),
    )


def _group_of(model: LoadModel, library: Library | None) -> list[Library]:
    """The catalog's libraries that are in the same group, such as all of CUDA."""
    if library is None or not library.group:
        return []
    return [other for other in model.catalog.libraries if other.group == library.group]


def _run_path(
    model: LoadModel, links: Sequence[Link], proxy_folder: str, major: int | None
) -> tuple[str, ...]:
    """The folders that the importers search. Those in the environment are relative to the proxy."""
    places = _distinct(searched_for(model, link, major) for link in links)
    return tuple(
        posixpath.relpath(folder, proxy_folder) if is_installed else folder
        for folder, is_installed in places
    )


def _pip_folders(
    model: LoadModel, link: Link, libraries: list[Library], major: int | None
) -> tuple[str, ...]:
    """The folder that an option names for the link, then those in which pip puts the libraries."""
    groups = []
    if provided := model.choices.providing_folder(link):
        groups.append([provided])
    for library in libraries:
        groups.append(list(library.pip_folders(model.platform.format, model.platform.arch, major)))
    return _distinct(groups)


def _companions(
    model: LoadModel, link: Link, major: int | None, functions: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files that the library opens by itself, and the functions that need them.

    No function is named if all of them do.
    """
    library = link.library
    if library is None:
        return (), ()
    companions = library.companions(unhashed(link.name), model.platform.format, major)
    callers = tuple(name for name in functions if library.needs_companions(name))
    if len(callers) == len(functions):
        return companions, ()
    if not callers:
        return (), ()
    return companions, callers


def _driver_files(model: LoadModel) -> tuple[str, ...]:
    globs = _distinct(library.files for library in model.catalog.libraries if library.driver)
    return for_format(globs, model.platform.format)


def _advice_by_glob(
    model: LoadModel, libraries: list[Library], major: int | None
) -> tuple[tuple[str, str], ...]:
    """For each file name pattern of the libraries, what to tell a user who lacks that file."""
    advice = {}
    for library in libraries:
        for glob in for_format(library.files, model.platform.format):
            advice[glob] = library.advice(major)
    return tuple(advice.items())


def _distinct(groups: Iterable[Iterable[_Item]]) -> tuple[_Item, ...]:
    """The items of all the groups in order, without repeats."""
    return tuple(dict.fromkeys(chain.from_iterable(groups)))
