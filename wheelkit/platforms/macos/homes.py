"""Where bundled libraries go: as with delocate, in a folder of the package."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from wheelkit.analysis import LoadModel, Node, Objection
from wheelkit.archive import PREFIX
from wheelkit.rules import SECOND_INSTANCE

_OPENMP = re.compile(r"lib(omp|iomp5)\.dylib")


def homes(model: LoadModel) -> Mapping[Node, str]:
    """For each file, the folder in which to bundle the libraries that it needs."""
    suffix = model.options.lib_sdir or ".dylibs"
    folder_name = f"{model.wheel.filename.distribution}{suffix}"
    if package := _home_package(model):
        site_home = f"{package}/{suffix.lstrip('/')}"
    else:
        site_home = f"{model.platform.site}/{folder_name}"
    # The way from the prefix to site-packages differs between installations, and
    # `pip install --target` leaves out the prefix's lib.
    prefix_home = f"{PREFIX}/libexec/{folder_name}"
    in_site = model.platform.in_site
    return {
        node: site_home if in_site(node.location) else prefix_home for node in model.graph.nodes
    }


def _home_package(model: LoadModel) -> str | None:
    """The location of the package named like the distribution, or of the first with a binary."""
    packages = _top_level_packages(model)
    namesake = f"{model.platform.site}/{model.wheel.filename.distribution}"
    if namesake in packages:
        return namesake
    for package in sorted(packages):
        if any(node.location.startswith(f"{package}/") for node in model.graph.nodes):
            return package
    return None


def _top_level_packages(model: LoadModel) -> set[str]:
    packages = set()
    for member in model.wheel.members:
        if not member.endswith("/__init__.py"):
            continue
        folder = posixpath.dirname(model.location_of(member))
        if posixpath.dirname(folder) == model.platform.site:
            packages.add(folder)
    return packages


def second_instances(model: LoadModel) -> Iterator[Objection]:
    """Reports a bundled OpenMP runtime, unless the user has chosen to bundle it."""
    link_by_provider = {link.provider: link for link in model.graph.links}
    for provider, link in link_by_provider.items():
        if provider is None or not provider.source or model.choices.placement(link):
            continue
        name = posixpath.basename(link.name)
        if _OPENMP.fullmatch(name):
            message = f"{name} is bundled, and aborts a process that starts another wheel's copy."
            fix = f"Accept that with --vendor {name}, or share a copy with --provided-by."
            yield Objection(SECOND_INSTANCE, link.importer, message, fix, link.name)
