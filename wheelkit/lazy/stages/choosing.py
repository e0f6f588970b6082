"""Decides which imports become lazy.

A lazy library loads at its first call, through a proxy that stands in for it. A plugin is a library
that no extension module leads to.
"""

from collections import defaultdict
from collections.abc import Iterable

from wheelkit.analysis import Defer, Link, LoadModel, Node, Objection, Step
from wheelkit.analysis.library_options import Choice, Precision
from wheelkit.core.wording import listed
from wheelkit.lazy.binding import (
    binds_at_import,
    gains_nothing_by_waiting,
    is_best_left_linked,
    needing_entries,
)
from wheelkit.lazy.early_use import reason_to_load_early
from wheelkit.lazy.gates import gated
from wheelkit.lazy.laziness import Blocked, laziness, option_name
from wheelkit.lazy.linker import LazyImport, Reference
from wheelkit.lazy.stages.templates import has_current_hook
from wheelkit.rules import (
    ALREADY_LAZY,
    CANNOT_BE_LAZY,
    LOADS_TOO_LATE,
    PLUGIN_LEFT_EAGER,
    STAYS_EAGER,
)


def choose_lazy(model: LoadModel, reference: Reference) -> Step:
    """The stage that yields a `Defer` for each link that is to be lazy, or says why it is not.

    `reference` finds the host's copy of a library that is not in the wheel.
    """
    wanted = []
    in_plugins: dict[Node, dict[Link, Choice]] = defaultdict(dict)
    for link in model.graph.links:
        choice = model.choices.loading(link)
        if choice is None:
            continue
        if link.proxy:
            yield from _already_lazy(model, link, choice)
        elif _should_be_lazy(model, link, choice):
            if link.importer in model.graph.reached or model.options.lazy_plugins:
                wanted.append(link)
            else:
                in_plugins[link.importer][link] = choice
    yield from _make_lazy(model, wanted, reference)
    yield from _plugins(model, in_plugins)


def _should_be_lazy(model: LoadModel, link: Link, choice: Choice) -> bool:
    if choice.option == "eager":
        return False
    if not choice.is_named and model.choices.vendor_of(link):
        return False
    if link.is_gpu or choice.precision > Precision.DEFAULT:
        return True
    # Where no path picks one of several copies, Python code presumably chooses among them.
    return not model.is_ambiguous(link)


def _make_lazy(model: LoadModel, links: list[Link], reference: Reference) -> Step:
    """Defers each of the links that can be lazy, and objects to the rest."""
    blocked = []
    for link, verdicts in laziness(model, links, reference).items():
        for verdict in verdicts:
            if isinstance(verdict, Blocked):
                blocked.append(verdict)
            elif not is_best_left_linked(model, verdict):
                yield from _deferral(model, link, verdict)
    # The fault of a file that uses a library without linking it recurs for each link to that.
    yield from _blocked_links(model, dict.fromkeys(blocked))


def _blocked_links(model: LoadModel, blocked: Iterable[Blocked]) -> Step:
    # A file that stays as it is on purpose gets one line for all its libraries.
    on_purpose: dict[tuple[Node, str], list[Link]] = defaultdict(list)
    for link, cause, fix, is_deliberate in blocked:
        if is_deliberate:
            on_purpose[link.importer, cause].append(link)
            continue
        choice = model.choices.loading(link)
        rule = CANNOT_BE_LAZY if choice and choice.is_named else STAYS_EAGER
        message = f"{link.importer.member} cannot load {link.name} lazily: {cause}."
        yield Objection(rule, link.importer, message, fix, link.name)
    for (node, cause), links in on_purpose.items():
        names = listed(link.name for link in links)
        message = f"{node.member} keeps its link to {names}: {cause}."
        pattern = option_name(links[0]) if len(links) == 1 else "gpu"
        fix = f"--lazy {pattern} overrides this, and --eager {pattern} accepts it."
        yield Objection(STAYS_EAGER, node, message, fix, links[0].name)


def _deferral(model: LoadModel, link: Link, lazy: LazyImport) -> Step:
    """Makes the import lazy, with a warning if the library seems to be needed before any call."""
    is_bound = binds_at_import(model, lazy)
    needed_by = tuple((entry.key, reason) for entry, reason in needing_entries(model, lazy).items())
    borrower = lazy.link.importer if lazy.borrowed else None
    needs_no_reason = link.needed.delayed or (is_bound and gains_nothing_by_waiting(lazy))
    reason = "" if needs_no_reason else reason_to_load_early(model, lazy.link, lazy.symbols)
    yield Defer(link, lazy.symbols, borrower, is_bound, needed_by, reason)
    if reason and not is_bound:
        message = f"{link.name} loads on its first call, as asked, but {reason}."
        fix = f"To load it at import where it is installed, pass --optional {option_name(link)}."
        yield Objection(LOADS_TOO_LATE, lazy.link.importer, message, fix, link.name)


def _plugins(model: LoadModel, in_plugins: dict[Node, dict[Link, Choice]]) -> Step:
    """Reports the plugins, whose links stay as they are without --lazy-plugins."""
    elsewhere = {
        link.name for link in model.graph.links if link.importer not in in_plugins or link.proxy
    }
    for node, wanted in in_plugins.items():
        named = {link.name for link, choice in wanted.items() if choice.is_named}
        yield Objection(
            # A request that would change nothing at all is refused.
            CANNOT_BE_LAZY if named - elsewhere else PLUGIN_LEFT_EAGER,
            node,
            f"No extension module imports {node.member}, so its imports of"
            f" {listed(link.name for link in wanted)} are left as they are.",
            "If it should load without them, pass --lazy-plugins.",
            severity=None if named else "note",
        )


def _already_lazy(model: LoadModel, link: Link, choice: Choice) -> Step:
    """Objects if an option cannot apply because an earlier repair gave the link a proxy."""
    if _comes_too_late(model, link, choice):
        yield Objection(
            ALREADY_LAZY,
            link.importer,
            f"An earlier repair made {link.name} lazy for {link.importer.member},"
            f" so --{choice.option} {choice.pattern} cannot apply.",
            "Repair the wheel as it was built.",
            link.name,
            severity=None if choice.is_named else "warning",
        )


def _comes_too_late(model: LoadModel, link: Link, choice: Choice) -> bool:
    """Whether the choice asks for something that the link's existing proxy rules out."""
    if choice.option == "eager":
        return choice.precision > Precision.EARLIER_REPAIR
    if choice.option == "optional":
        can_be_bound = link.importer.is_module or not link.importer.binary.executable
        return can_be_bound and not link.is_optional
    if choice.option == "needed" and link.proxy:
        # Another release's hook may not know how to look for a library without loading it.
        is_gated = any(link in gated(model, module) for module in model.importable)
        return not is_gated and not has_current_hook(model, link.proxy)
    return False
