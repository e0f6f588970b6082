"""Where bundled libraries go: as with delocate, in a folder of the package."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from wheelkit.analysis import LoadModel, Node, Objection
from wheelkit.archive import PREFIX
from wheelkit.rules import SECOND_INSTANCE

_OPENMP = re.compile(r"lib(omp|iomp5)\.dylib")


def homes(model: LoadModel) -> Mapping[Node, str]:
    platform, name = model.platform, model.wheel.filename.distribution
    suffix = model.options.lib_sdir or ".dylibs"
    inits = (model.location_of(m) for m in model.wheel.members if m.endswith("/__init__.py"))
    packages = {p for p in map(posixpath.dirname, inits) if posixpath.dirname(p) == platform.site}
    home = f"{platform.site}/{name}{suffix}"
    own = f"{platform.site}/{name}"
    native = {p for p in packages for n in model.graph.nodes if n.location.startswith(f"{p}/")}
    if own in packages or native:
        home = f"{own if own in packages else min(native)}/{suffix.lstrip('/')}"
    # The way from the prefix to site-packages differs between installations, and
    # `pip install --target` leaves out the prefix's lib.
    in_prefix = f"{PREFIX}/libexec/{name}{suffix}"
    return {n: home if platform.in_site(n.location) else in_prefix for n in model.graph.nodes}


def second_instances(model: LoadModel) -> Iterator[Objection]:
    for link in {k.provider: k for k in model.graph.links}.values():
        is_bundled = link.provider and link.provider.source and not model.choices.placement(link)
        if is_bundled and _OPENMP.fullmatch(name := posixpath.basename(link.name)):
            message = f"{name} is bundled, and aborts a process that starts another wheel's copy."
            fix = f"Accept that with --vendor {name}, or share a copy with --provided-by."
            yield Objection(SECOND_INSTANCE, link.importer, message, fix, link.name)
