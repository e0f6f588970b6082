"""`--add-gpu-requirements`: NVIDIA's distributions for what the binaries import."""

import re

from wheelkit.analysis import Link, LoadModel
from wheelkit.catalog.distributions import Distribution
from wheelkit.catalog.library import file_version
from wheelkit.core.errors import UsageError
from wheelkit.requirements.declared import requirements_of

# As in the version libnvrtc.so.11.2, and in the function __nvJitLinkCreate_12_4.
_RELEASE = re.compile(r"\.so\.(\d+)\.(\d+)$|^__nvJitLink\w+_(\d+)_(\d+)$")
_MACHINES = {
    "elf": 'sys_platform == "linux"'
    ' and (platform_machine == "x86_64" or platform_machine == "aarch64")',
    "pe": 'sys_platform == "win32" and platform_machine == "AMD64"',
}


def missing_requirements(model: LoadModel) -> dict[str, list[Link]]:
    """The text of each, with the links that it serves."""
    by_name: dict[str, tuple[Distribution, list[Link]]] = {}
    for link in model.graph.links:
        # An extra is for the lazy libraries alone, since every user needs an eager one.
        is_wanted = model.options.add_gpu_requirements or (model.options.gpu_extra and link.is_lazy)
        if is_wanted and (distribution := _distribution(model, link)):
            by_name.setdefault(distribution.name, (distribution, []))[1].append(link)
    return {_text(*by_name[name]): by_name[name][1] for name in sorted(by_name)}


def _distribution(model: LoadModel, link: Link) -> Distribution | None:
    library, platform, requirements = link.library, model.platform, requirements_of(model)
    if link.provider or not library or library.group != "cuda" or requirements.supplier(link):
        return None
    major = requirements.cuda_major_for(link)
    stated = (r for r in requirements.with_any_extra() if library in model.catalog.supplied_by(r))
    if any(
        major is None or model.catalog.cuda_major_of_requirement(r) in (None, major) for r in stated
    ):
        return None
    fitting = [
        d
        for d in library.distributions
        if d.serves(major) and d.folders(platform.format, platform.arch)
    ]
    if len(fitting) > 1 and major is None:
        raise UsageError(
            f"Nothing in {model.wheel.path.name} shows which CUDA major its {link.name} is from.",
            "Pass --cuda-major.",
        )
    return fitting[0] if fitting else None


def _text(distribution: Distribution, links: list[Link]) -> str:
    names = (text for link in links for s in link.wanted for text in (s.name, s.version))
    found = (
        tuple(map(int, filter(None, match.groups())))
        for match in map(_RELEASE.search, names)
        if match
    )
    lowest = max(found, default=())
    bounds = [f">={lowest[0]}.{lowest[1]}"] if lowest else []
    # A name without a CUDA suffix will serve later majors too.
    own = {version for link in links if (version := file_version(link.name))}
    if not re.search(r"-cu\d+", distribution.name) and len(own) == 1:
        major = own.pop()
        major //= 10 if 100 <= major < 1000 else 1
        bounds = [*(bounds or [f">={major}"]), f"<{major + 1}"] if major < 100 else bounds
    # The same on every platform's wheel, since installers read the metadata of only one.
    systems = [
        f"({marker})" for format, marker in _MACHINES.items() if distribution.folders(format, "")
    ]
    return f"{distribution.name}{','.join(bounds)}; {' or '.join(systems)}"
