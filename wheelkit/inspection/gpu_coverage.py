"""Which GPUs can run a wheel's kernels, by NVIDIA's rules for cubins, PTX and their variants."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from wheelkit.core.errors import UsageError
from wheelkit.core.wording import listed
from wheelkit.formats.kernels import in_order
from wheelkit.formats.kernels.records import Container

_GENERATIONS = {
    "Kepler": (30, 35, 37),
    "Maxwell": (50, 52),
    "Pascal": (60, 61),
    "Volta": (70,),
    "Turing": (75,),
    "Ampere": (80, 86),
    "Ada": (89,),
    "Hopper": (90,),
    "Blackwell": (100, 103, 120, 121),
}
_GENERATION_OF = {f"sm_{n}": name for name, numbers in _GENERATIONS.items() for n in numbers}
_CUDA = re.compile(r"(sm|compute)_(\d+)([af]?)")
Way = Literal["native", "ptx", "none"]


class Support(NamedTuple):
    """Counts of containers, each of which holds the kernels of one source file."""

    native: int
    ptx: int
    none: int


def vendor_of(gpu: str) -> str:
    return "amd" if gpu.startswith("gfx") else "nvidia"


def known_gpus(patterns: Iterable[str]) -> tuple[str, ...]:
    """The GPUs that these architectures are named after. A glob stands for NVIDIA's known ones."""
    gpus = []
    for pattern in patterns:
        if (cuda := _CUDA.fullmatch(pattern)) and 30 <= int(cuda[2]) < 200:
            gpus.append(f"sm_{cuda[2]}")
        elif re.fullmatch(r"gfx\w+", pattern):
            gpus.append(pattern)
        elif matches := fnmatch.filter(_GENERATION_OF, pattern):
            gpus += matches
        else:
            raise UsageError(f"--require-arch {pattern} names no GPU.", "Name one, such as sm_80.")
    return in_order(gpus)


def way_to_run(names: Iterable[str], gpu: str) -> Way:
    """A cubin serves its major from its minor up, as does the `f` variant of either kind. Plain
    PTX serves every later GPU, and the `a` variant only its own."""
    if not (target := _CUDA.fullmatch(gpu)):
        return "native" if any(name.partition(":")[0] == gpu for name in names) else "none"
    have, kinds = int(target[2]), set()
    for kind, text, variant in (found.groups() for found in map(_CUDA.fullmatch, names) if found):
        built = int(text)
        crosses_majors = kind == "compute" and not variant
        is_later = built < have and (crosses_majors or built // 10 == have // 10)
        if built == have or (is_later and variant != "a"):
            kinds.add(kind)
    return "native" if "sm" in kinds else "ptx" if kinds else "none"


def coverage(containers: Iterable[Container], gpus: Iterable[str] = ()) -> dict[str, Support]:
    """For these GPUs, or else for each that can run any of the code."""
    launched = (each for each in containers if each.is_launched and each.entries)
    kinds = Counter((c.vendor, frozenset(e.name for e in c.entries)) for c in launched)
    built = (name for _, names in kinds for name in names if name.startswith(("sm_", "gfx")))
    own = (re.sub(r"(?<=\d)[af]$", "", n) if "sm_" in n else n.partition(":")[0] for n in built)
    found = {}
    for gpu in gpus or in_order([*_GENERATION_OF, *own]):
        ways: Counter[Way] = Counter()
        for (vendor, names), count in kinds.items():
            if vendor == vendor_of(gpu):
                ways[way_to_run(names, gpu)] += count
        if gpus or ways["native"] or ways["ptx"]:
            found[gpu] = Support(ways["native"], ways["ptx"], ways["none"])
    return found


def described(support: Mapping[str, Support]) -> str:
    """Such as "Hopper and sm_120, and in part Ampere"."""
    whole = named(gpu for gpu, each in support.items() if not each.none)
    part = named(gpu for gpu, each in support.items() if each.none)
    return ", and ".join(filter(None, [whole, part and f"in part {part}"])) or "no GPU"


def losses(before: Mapping[str, Support], after: Mapping[str, Support]) -> str:
    """Such as "drops Pascal (sm_60, sm_61) GPUs"; empty if no GPU is worse off."""
    gone = [gpu for gpu in before if gpu not in after]
    holes = {gpu: now.none - before[gpu].none for gpu, now in after.items() if gpu in before}
    lacking = [gpu for gpu, more in holes.items() if more]
    slower = [g for g, more in holes.items() if not more and after[g].ptx > before[g].ptx]

    parts = [f"drops {named(gone)} GPUs"] * bool(gone)
    if lacking:
        worst = max(lacking, key=holes.__getitem__)
        share = f"{holes[worst]:,} of {sum(after[worst]):,}"
        parts.append(f"leaves {named(lacking)} GPUs without the kernels of {share} source files")
    parts += [f"makes {named(slower)} GPUs compile PTX at first use"] * bool(slower)
    return "; ".join(parts)


def named(gpus: Iterable[str]) -> str:
    by_generation: dict[str, list[str]] = {}
    for gpu in gpus:
        by_generation.setdefault(_GENERATION_OF.get(gpu, gpu), []).append(gpu)
    names = (n if [n] == its else f"{n} ({', '.join(its)})" for n, its in by_generation.items())
    return listed(names, 40)
