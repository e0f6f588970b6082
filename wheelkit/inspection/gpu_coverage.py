"""Which GPUs can run a wheel's kernels, by NVIDIA's rules for cubins, PTX and their variants.

A cubin is machine code for one GPU, such as sm_80. PTX, such as compute_80, is compiled on the
user's machine. A container holds the builds of one source file's kernels.
"""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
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
_CUDA = re.compile(r"(sm|compute)_(\d+)([af]?)")
Way = Literal["native", "ptx", "none"]


def _generations_by_gpu() -> dict[str, str]:
    generations = {}
    for generation, numbers in _GENERATIONS.items():
        for number in numbers:
            generations[f"sm_{number}"] = generation
    return generations


_GENERATION_OF = _generations_by_gpu()


class Support(NamedTuple):
    """How many containers a GPU runs in each way. A container holds one source file's kernels."""

    native: int
    ptx: int
    none: int


class _Build(NamedTuple):
    """What a container was built for."""

    vendor: str
    architectures: frozenset[str]


def vendor_of(gpu: str) -> str:
    return "amd" if gpu.startswith("gfx") else "nvidia"


def known_gpus(patterns: Iterable[str]) -> tuple[str, ...]:
    """The GPUs that these architectures are named after. A glob stands for NVIDIA's known ones."""
    gpus = []
    for pattern in patterns:
        cuda = _CUDA.fullmatch(pattern)
        if cuda and 30 <= int(cuda[2]) < 200:
            gpus.append(f"sm_{cuda[2]}")
        elif re.fullmatch(r"gfx\w+", pattern):
            gpus.append(pattern)
        elif matches := fnmatch.filter(_GENERATION_OF, pattern):
            gpus += matches
        else:
            raise UsageError(f"--require-arch {pattern} names no GPU.", "Name one, such as sm_80.")
    return in_order(gpus)


def way_to_run(names: Iterable[str], gpu: str) -> Way:
    """The best way in which a GPU can run code that was built for these architectures."""
    target = _CUDA.fullmatch(gpu)
    if target is None:
        is_built = any(name.partition(":")[0] == gpu for name in names)
        return "native" if is_built else "none"
    kinds = set()
    for name in names:
        built = _CUDA.fullmatch(name)
        if built and _runs_on(built, int(target[2])):
            kinds.add(built[1])
    if "sm" in kinds:
        return "native"
    return "ptx" if kinds else "none"


def _runs_on(architecture: re.Match[str], gpu_number: int) -> bool:
    """Whether code for a CUDA architecture runs on a GPU, which is given as 86 for sm_86."""
    kind, digits, variant = architecture.groups()
    number = int(digits)
    if number == gpu_number:
        return True
    # The `a` variant serves only its own GPU.
    if number > gpu_number or variant == "a":
        return False
    # Plain PTX serves every later GPU. A cubin or an `f` variant serves those of its own major.
    is_plain_ptx = kind == "compute" and not variant
    return is_plain_ptx or number // 10 == gpu_number // 10


def coverage(containers: Iterable[Container], gpus: Iterable[str] = ()) -> dict[str, Support]:
    """How well each of these GPUs is supported, or else each GPU that can run any of the code."""
    counts: Counter[_Build] = Counter()
    for container in containers:
        if container.is_launched and container.entries:
            architectures = frozenset(entry.name for entry in container.entries)
            counts[_Build(container.vendor, architectures)] += 1
    if gpus:
        return {gpu: _support(counts, gpu) for gpu in gpus}
    found = {}
    for gpu in in_order([*_GENERATION_OF, *_gpus_built_for(counts)]):
        support = _support(counts, gpu)
        if support.native or support.ptx:
            found[gpu] = support
    return found


def _gpus_built_for(builds: Iterable[_Build]) -> Iterator[str]:
    """The GPUs that have machine code, such as sm_90 for sm_90a and gfx90a for gfx90a:xnack+."""
    for build in builds:
        for name in build.architectures:
            if name.startswith("sm_"):
                yield re.sub(r"(?<=\d)[af]$", "", name)
            elif name.startswith("gfx"):
                yield name.partition(":")[0]


def _support(counts: Counter[_Build], gpu: str) -> Support:
    ways: Counter[Way] = Counter()
    for build, count in counts.items():
        if build.vendor == vendor_of(gpu):
            ways[way_to_run(build.architectures, gpu)] += count
    return Support(ways["native"], ways["ptx"], ways["none"])


def described(support: Mapping[str, Support]) -> str:
    """Names the supported GPUs, as in "Hopper (sm_90), and in part Ampere (sm_80)"."""
    whole = named(gpu for gpu, counts in support.items() if not counts.none)
    in_part = named(gpu for gpu, counts in support.items() if counts.none)
    phrases = []
    if whole:
        phrases.append(whole)
    if in_part:
        phrases.append(f"in part {in_part}")
    return ", and ".join(phrases) or "no GPU"


def losses(before: Mapping[str, Support], after: Mapping[str, Support]) -> str:
    """Says which GPUs are worse off, as in "drops Pascal (sm_60) GPUs". Empty if none is."""
    gone = [gpu for gpu in before if gpu not in after]
    # For each GPU, how many more containers it cannot run.
    lacking: dict[str, int] = {}
    slower = []
    for gpu, now in after.items():
        if gpu not in before:
            continue
        if now.none != before[gpu].none:
            lacking[gpu] = now.none - before[gpu].none
        elif now.ptx > before[gpu].ptx:
            slower.append(gpu)

    parts = []
    if gone:
        parts.append(f"drops {named(gone)} GPUs")
    if lacking:
        worst = max(lacking, key=lambda gpu: lacking[gpu])
        share = f"{lacking[worst]:,} of {sum(after[worst]):,}"
        parts.append(f"leaves {named(lacking)} GPUs without the kernels of {share} source files")
    if slower:
        parts.append(f"makes {named(slower)} GPUs compile PTX at first use")
    return "; ".join(parts)


def named(gpus: Iterable[str]) -> str:
    """Lists GPUs by generation, as in "Pascal (sm_60, sm_61) and gfx90a"."""
    by_generation: dict[str, list[str]] = {}
    for gpu in gpus:
        by_generation.setdefault(_GENERATION_OF.get(gpu, gpu), []).append(gpu)
    names = []
    for generation, members in by_generation.items():
        if members == [generation]:
            names.append(generation)
        else:
            names.append(f"{generation} ({', '.join(members)})")
    return listed(names, 40)
