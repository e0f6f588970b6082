"""`--needed`: puts a package in front of a module, which looks for its lazy libraries first."""

import posixpath
import re
from pathlib import Path

from wheelkit.analysis import LoadModel, Step, Write
from wheelkit.analysis.fallbacks import (
    gate_member,
    gated,
    is_default,
    load_time_links,
    may_be_absent,
    reason_to_need,
)
from wheelkit.analysis.module_names import import_path
from wheelkit.core.results import Action
from wheelkit.core.wording import listed

_TEMPLATE = Path(__file__).with_name("gate_template.py")
_TABLE = '_PROXIES: "list[str]" = '


def add_gates(model: LoadModel) -> Step:
    builds: dict[str, dict[str, str]] = {}
    for module in (each for each in model.importable if not each.name.startswith("__init__.")):
        links, before = load_time_links(model, module), gated(model, module)
        wanted, reason = [k for k in links if k.proxy and model.choices.is_needed(k)], ""
        # What an earlier repair left plainly lazy stays so.
        default = [k for k in links if k.proxy and k.proxy.made_from and is_default(model, k)]
        if any(may_be_absent(model, link) for link in default):
            reason = reason_to_need(model, module)
            wanted += default if reason else []
        if new := [link.name for link in wanted if link not in before]:
            folder = posixpath.dirname(model.location_of(gate_member(module)))
            # A driver is the likeliest to be missing, and needs nothing to be loaded for a message.
            proxies = (
                k.proxy
                for k in sorted((*before, *wanted), key=lambda k: not k.is_driver)
                if k.proxy
            )
            builds.setdefault(gate_member(module), {}).update(
                {p.name: posixpath.relpath(p.location, folder) for p in proxies}
            )
            yield Action(
                "needed",
                module.member,
                f"fails to import without {listed(new)}" + (f", as {reason}" if reason else ""),
            )
            # Type checkers prefer the package too.
            if (stub := f"{import_path(module.member)}.pyi") in model.wheel.members:
                yield Write(
                    f"{gate_member(module)}i",
                    re.sub(rb"(?m)^(\s*from\s+)\.", rb"\1..", model.wheel.read(stub)),
                )
    for member, proxies_of_gate in builds.items():
        source = _TEMPLATE.read_text("utf-8").replace(
            f"{_TABLE}[]", f"{_TABLE}{[*proxies_of_gate.values()]!a}"
        )
        yield Write(member, source.encode())
