"""Says when the repaired wheel will still not import, and which command would cure that."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from wheelkit.analysis import Link, LoadModel, Objection, Step, demands
from wheelkit.analysis.grading import breaks_import
from wheelkit.analysis.laziness import Blocked, laziness, option_name
from wheelkit.config import Options
from wheelkit.config.options import as_arguments
from wheelkit.core.wording import listed
from wheelkit.rules import DEMANDS_GPU, STILL_FAILS


def still_fails(asked: Options, said: Sequence[Objection], model: LoadModel) -> Step:
    """`asked` has the options as the user gave them."""
    outside = (k for k in model.graph.links if not (k.is_lazy or k.provider or k.is_system))
    eager = [k for k in outside if model.choices.is_lazy(k) and breaks_import(model, k.importer)]
    verdicts = laziness(model, eager)
    eager = [link for link in eager if not any(map(_is_deliberate, verdicts.get(link, ())))]
    demanding = [objection for objection in said if objection.rule is DEMANDS_GPU]
    if not (eager or demanding):
        return
    options = _cure_for_links(asked, model, eager)
    if options and demanding:
        has_native_demand = any(objection.node for objection in demanding)
        is_curable = not has_native_demand and demands.is_curable(
            model, demands.find_demands(model)
        )
        can_change = is_curable and asked.no_forgive_preloads
        options = replace(options, no_forgive_preloads=False) if can_change else None

    causes = [link.name for link in eager]
    causes += (f"what {o.node.member if o.node else o.file} demands" for o in demanding)
    fix = "No option cures that; see the other findings."
    if options:
        command = ["wheelkit", "repair", str(model.wheel.path), *as_arguments(options)]
        fix = f"Run: {shlex.join(command)}"
    message = f"The wheel still does not import without {listed(causes)}."
    yield Objection(STILL_FAILS, None, message, fix)


def _is_deliberate(verdict: object) -> bool:
    return isinstance(verdict, Blocked) and verdict.is_deliberate


def _cure_for_links(asked: Options, model: LoadModel, eager: Sequence[Link]) -> Options | None:
    """Options under which every link to these libraries gets a proxy; None if there are none."""
    options = asked
    for name in dict.fromkeys(map(option_name, eager)):
        if name in (*asked.lazy, *asked.needed, *asked.optional, *asked.eager):
            return None
        candidates = (
            replace(options, lazy=(*options.lazy, name)),
            replace(options, optional=(*options.optional, name)),
        )
        accepted = next((each for each in candidates if _is_accepted(model, each, name)), None)
        if accepted is None:
            return None
        options = accepted
    return options


def _is_accepted(model: LoadModel, options: Options, name: str) -> bool:
    """A library that an option names is refused if any of its importers has to stay eager."""
    trial = LoadModel(model.view, model.platform, model.choices._replace(options=options), model)
    links = [
        link
        for link in trial.graph.links
        if option_name(link) == name and not link.proxy
        if link.importer in trial.graph.reached or options.lazy_plugins
    ]
    verdicts = laziness(trial, links).values()
    return not any(isinstance(verdict, Blocked) for each in verdicts for verdict in each)
