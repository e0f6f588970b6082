"""Where the loader would have looked for a library, had its link stayed eager."""

import posixpath
from collections.abc import Iterator

from wheelkit.analysis.loader import Loader, Process
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link
from wheelkit.archive import PREFIX


def searched_for(model: LoadModel, link: Link, major: int | None) -> Iterator[tuple[str, bool]]:
    """Each folder to which the binaries send the loader, and whether it is in the environment.

    The environment is the one that the wheel is installed in. Folders of vendors' pip packages for
    a CUDA version other than `major` are left out.
    """
    platform = model.platform
    of_any_major = model.catalog.pip_folders(platform.format, platform.arch, None)
    of_this_major = model.catalog.pip_folders(platform.format, platform.arch, major)
    of_other_majors = {
        f"{platform.site}/{folder}" for folder in of_any_major if folder not in of_this_major
    }
    chain = model.graph.path_to(link.importer)[::-1]
    process = Process(first=[chain[-1].folder])
    for folder in platform.part(Loader).search("", chain, process):
        if not folder.startswith(PREFIX):
            yield folder, False
            continue
        installed = posixpath.normpath(folder)
        if installed not in of_other_majors:
            yield installed, True
