"""Decides which imports become lazy."""

from collections import defaultdict

from wheelkit.analysis import Defer, Link, LoadModel, Node, Objection, Step
from wheelkit.analysis.fallbacks import gated
from wheelkit.analysis.laziness import Blocked, Reference, laziness
from wheelkit.analysis.library_options import Choice, Precision
from wheelkit.core.wording import listed
from wheelkit.proxy.hook import load_hook
from wheelkit.rules import (
    ALREADY_LAZY,
    CANNOT_BE_LAZY,
    PLUGIN_LEFT_EAGER,
    STAYS_EAGER,
)


def choose_lazy(model: LoadModel, reference: Reference) -> Step:
    choices, wanted = model.choices, []
    in_plugins: dict[Node, dict[Link, Choice]] = defaultdict(dict)
    for link in model.graph.links:
        if (choice := choices.loading(link)) is None:
            continue
        if link.proxy:
            yield from _already_lazy(model, link, choice)
        elif choice.option != "eager" and (choice.is_named or not choices.vendor_of(link)):
            if not (link.is_gpu or choice.precision) and model.is_ambiguous(link):
                continue  # Python code presumably chooses among the copies
            if link.importer in model.graph.reached or model.options.lazy_plugins:
                wanted.append(link)
            else:
                in_plugins[link.importer][link] = choice
    blocked: dict[Blocked, None] = {}

    for link, verdict in laziness(model, wanted, reference).items():
        for each in verdict:
            if isinstance(each, Blocked):
                blocked[each] = None
            else:
                yield Defer(link, each.symbols, each.link.importer if each.borrowed else None)

    for link, cause, fix in blocked:
        choice = choices.loading(link)
        rule = CANNOT_BE_LAZY if choice and choice.is_named else STAYS_EAGER
        message = f"{link.importer.member} cannot load {link.name} lazily: {cause}."
        yield Objection(rule, link.importer, message, fix, link.name)
    yield from _plugins(model, in_plugins)


def _plugins(model: LoadModel, in_plugins: dict[Node, dict[Link, Choice]]) -> Step:
    elsewhere = {k.name for k in model.graph.links if k.importer not in in_plugins or k.proxy}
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
    cannot_apply = choice.option == "eager" and choice.precision > Precision.EARLIER_REPAIR
    cannot_apply |= (
        choice.option == "optional"
        and not link.is_optional
        and not model.platform.cannot_bind_at_load(link.importer)
    )
    if choice.option == "needed" and link.proxy:
        # Another release's hook may not know how to look for a library without loading it.
        hook = load_hook(model.platform.system, model.platform.arch).name
        is_gated = any(link in gated(model, module) for module in model.importable)
        cannot_apply = not is_gated and all(n.name != hook for n in link.proxy.binary.needed)
    if cannot_apply:
        yield Objection(
            ALREADY_LAZY,
            link.importer,
            f"An earlier repair made {link.name} lazy for {link.importer.member},"
            f" so --{choice.option} {choice.pattern} cannot apply.",
            "Repair the wheel as it was built.",
            link.name,
            None if choice.is_named else "warning",
        )
