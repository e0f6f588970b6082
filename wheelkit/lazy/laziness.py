"""The verdict on each link: it can be lazy, or it is blocked, and why.

A lazy library loads at its first call. A borrower is a file that uses a library's symbols without
linking it, and so counts on another file's link.
"""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link
from wheelkit.lazy.blockers import find_blockers
from wheelkit.lazy.linker import LazyImport, LazyLinker, Reference


class Blocked(NamedTuple):
    # The import at fault, which may be a borrower's.
    link: Link
    cause: str
    # What would let the library be lazy, if anything would.
    cure: str
    is_deliberate: bool = False

    def fix(self, links: Iterable[Link]) -> str:
        """The cure, and how to accept that these links, which share the cause, stay as they are."""
        return f"{self.cure} {_how_to_accept(links)}".strip()


class WhyEager(NamedTuple):
    # What keeps the link from being lazy. It is empty if nothing does.
    cause: str
    fix: str
    # The options with which `repair` makes it lazy.
    remedy: tuple[str, ...] | None = None


def laziness(
    model: LoadModel, links: Iterable[Link], reference: Reference = lambda link: None
) -> dict[Link, list[LazyImport] | list[Blocked]]:
    """For each link, the imports that become lazy with it, or else what blocks it.

    Those imports are the link's own and any borrowers'. `reference` finds the host's copy of a
    library that is not in the wheel.
    """
    linker = model.platform.part(LazyLinker)
    verdicts: dict[Link, list[LazyImport] | list[Blocked]] = {}
    by_library: dict[str, list[LazyImport]] = defaultdict(list)
    for _, own_links in groupby(links, lambda link: link.importer):
        for found in linker.imports(model, list(own_links), reference):
            lazy = _without_doubt(model, found)
            if blocked := _blocked(model, lazy, reference):
                verdicts[lazy.link] = [blocked]
            else:
                by_library[lazy.link.name].append(lazy)
    for imports in by_library.values():
        verdicts.update(_with_borrowers(model, imports, reference))
    return verdicts


def why_eager(model: LoadModel, links: Iterable[Link]) -> dict[Link, WhyEager]:
    """Explains each link that is meant to be lazy, and is not."""
    links = list(links)
    verdicts = laziness(model, (link for link in links if not model.choices.vendor_of(link)))
    answers = {}
    for link in links:
        verdict = next(iter(verdicts.get(link, ())), None)
        if isinstance(verdict, Blocked):
            answers[link] = WhyEager(verdict.cause, verdict.fix([verdict.link]))
        elif vendor := model.choices.vendor_of(link):
            cause = (
                f"{link.importer.name} is {vendor.title}'s own file, which wheelkit leaves alone"
            )
            answers[link] = WhyEager(cause, _how_to_accept([link]))
        else:
            remedy = () if link.importer in model.graph.reached else ("--lazy-plugins",)
            command = " ".join(["wheelkit repair", *remedy])
            fix = f"Run `{command}` on the wheel, so that the file loads without {link.name}."
            answers[link] = WhyEager("", f"{fix} {_how_to_accept([link])}", remedy)
    return answers


def option_name(link: Link) -> str:
    """How an option names the library."""
    return link.library.name if link.library else link.name


def _how_to_accept(links: Iterable[Link]) -> str:
    options = " ".join(
        f"--eager {shlex.quote(name)}" for name in sorted(set(map(option_name, links)))
    )
    return f"To accept this, pass {options}."


def _with_borrowers(
    model: LoadModel, imports: list[LazyImport], reference: Reference
) -> dict[Link, list[LazyImport] | list[Blocked]]:
    """The verdicts for one library's imports, given the files that use it without linking it.

    Such a borrower loses the library when another file's link turns lazy, so it must turn lazy too.
    """
    found = model.platform.part(LazyLinker).borrowers(model, imports[0].link, reference)
    borrowers = [_without_doubt(model, borrower) for borrower in found]
    faults = []
    for borrower in borrowers:
        if blocked := _blocked(model, borrower, reference):
            faults.append(blocked)
    if faults:
        return {lazy.link: faults for lazy in imports}
    verdicts: dict[Link, list[LazyImport] | list[Blocked]] = {lazy.link: [lazy] for lazy in imports}
    last = imports[-1]
    verdicts[last.link] = [last, *borrowers]
    return verdicts


def _without_doubt(model: LoadModel, lazy: LazyImport) -> LazyImport:
    """Treats the unproven symbols of an optional library as variables.

    That is safe, because the importer then gets each symbol's real address, whatever lies there.
    """
    if not model.choices.is_optional(lazy.link):
        return lazy
    symbols = tuple(
        symbol._replace(kind="data") if symbol.kind == "unproven" else symbol
        for symbol in lazy.symbols
    )
    return lazy._replace(symbols=symbols)


def _blocked(model: LoadModel, lazy: LazyImport, reference: Reference) -> Blocked | None:
    """All the reasons why the import cannot be lazy, as one. None if it can be."""
    name = option_name(lazy.link)
    blockers = list(find_blockers(model, lazy, reference, name))
    if not blockers:
        return None
    causes = [blocker.cause for blocker in blockers]
    if lazy.borrowed:
        causes.insert(0, f"{lazy.link.importer.name} uses the library without linking it")
    is_deliberate = any(blocker.is_deliberate for blocker in blockers)
    return Blocked(lazy.link, "; ".join(causes), blockers[0].fix, is_deliberate)
