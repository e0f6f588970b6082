"""Says when the repaired wheel will still not import, and which command would cure that."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from wheelkit.analysis import LoadModel, Objection, Step
from wheelkit.analysis.demands import CURABLE
from wheelkit.analysis.grading import breaks_import
from wheelkit.analysis.laziness import Blocked, laziness
from wheelkit.config import Options
from wheelkit.config.options import as_arguments
from wheelkit.core.wording import listed
from wheelkit.rules import DEMANDS_GPU, STILL_FAILS


def still_fails(asked: Options, said: Sequence[Objection], model: LoadModel) -> Step:
    """`asked` has the options as the user gave them."""
    choices = model.choices
    outside = (k for k in model.graph.links if not (k.is_lazy or k.provider or k.is_system))
    eager = [k for k in outside if choices.is_lazy(k) and breaks_import(model, k.importer)]
    demands = [each for each in said if each.rule is DEMANDS_GPU]
    if not (eager or demands):
        return
    names = tuple(dict.fromkeys(k.library.name if k.library else k.name for k in eager))
    options = replace(
        asked,
        optional=(*asked.optional, *names),
        defer_preloads=asked.defer_preloads or bool(demands),
    )
    cured = LoadModel(model.view, model.platform, choices._replace(options=options), model)
    links = [link for link in cured.graph.links if link.key in {each.key for each in eager}]
    is_curable = not any(
        isinstance(v, Blocked) for verdict in laziness(cured, links).values() for v in verdict
    )
    is_curable &= all(each.fix == CURABLE for each in demands)
    causes = [
        *(link.name for link in eager),
        *(f"what {each.file or each.message.partition(' ')[0]} demands" for each in demands),
    ]
    command = shlex.join(["wheelkit", "repair", str(model.wheel.path), *as_arguments(options)])
    fix = f"Run: {command}" if is_curable else "No option cures that; see the other findings."
    yield Objection(
        STILL_FAILS, None, f"The wheel still does not import without {listed(causes)}.", fix
    )
