"""`--add-gpu-requirements`: NVIDIA's distributions for what the binaries import."""

import re
from collections import defaultdict

from wheelkit.analysis import Link, LoadModel
from wheelkit.catalog.distributions import Distribution
from wheelkit.catalog.library import Library, file_version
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
    """The text of each requirement that the options ask to add, with the links that it serves."""
    options = model.options
    distributions: dict[str, Distribution] = {}
    links: dict[str, list[Link]] = defaultdict(list)
    for link in model.graph.links:
        # An extra is for the lazy libraries alone, since every user needs an eager one.
        is_wanted = options.add_gpu_requirements or (options.gpu_extra and link.is_lazy)
        if not is_wanted:
            continue
        if distribution := _distribution(model, link):
            distributions.setdefault(distribution.name, distribution)
            links[distribution.name].append(link)
    return {_text(distributions[name], links[name]): links[name] for name in sorted(links)}


def _distribution(model: LoadModel, link: Link) -> Distribution | None:
    """The distribution to require for a CUDA library that nothing supplies yet."""
    library = link.library
    platform = model.platform
    requirements = requirements_of(model)
    if link.provider or not library or library.group != "cuda" or requirements.supplier(link):
        return None
    major = requirements.cuda_major_for(link)
    if _is_stated(model, library, major):
        return None
    fitting = [
        distribution
        for distribution in library.distributions
        if distribution.serves(major) and distribution.folders(platform.format, platform.arch)
    ]
    if len(fitting) > 1 and major is None:
        raise UsageError(
            f"Nothing in {model.wheel.path.name} shows which CUDA major its {link.name} is from.",
            "Pass --cuda-major.",
        )
    return fitting[0] if fitting else None


def _is_stated(model: LoadModel, library: Library, major: int | None) -> bool:
    """Whether a requirement, even one of an extra, supplies the library for this CUDA major."""
    for requirement in requirements_of(model).with_any_extra():
        if library not in model.catalog.supplied_by(requirement):
            continue
        if major is None or model.catalog.cuda_major_of_requirement(requirement) in (None, major):
            return True
    return False


def _text(distribution: Distribution, links: list[Link]) -> str:
    """The requirement's line, with version bounds and a marker for the platforms that it serves."""
    bounds = ",".join(_version_bounds(distribution, links))
    # The marker is the same on every platform's wheel, as installers read the metadata of only one.
    systems = [
        f"({marker})" for format, marker in _MACHINES.items() if distribution.folders(format, "")
    ]
    return f"{distribution.name}{bounds}; {' or '.join(systems)}"


def _version_bounds(distribution: Distribution, links: list[Link]) -> list[str]:
    bounds = []
    if release := _release_needed(links):
        bounds.append(f">={release[0]}.{release[1]}")
    # A name without a CUDA suffix will serve later majors too, so it needs an upper bound.
    has_cuda_suffix = re.search(r"-cu\d+", distribution.name)
    major = _major_in_file_names(links)
    if has_cuda_suffix or major is None:
        return bounds
    if not bounds:
        bounds.append(f">={major}")
    return [*bounds, f"<{major + 1}"]


def _release_needed(links: list[Link]) -> tuple[int, ...]:
    """The latest release that an imported symbol names, such as (12, 4). Empty if none does."""
    texts = []
    for link in links:
        for symbol in link.wanted:
            texts += [symbol.name, symbol.version]
    releases = []
    for text in texts:
        if match := _RELEASE.search(text):
            releases.append(tuple(int(number) for number in match.groups() if number))
    return max(releases, default=())


def _major_in_file_names(links: list[Link]) -> int | None:
    """The library's own major version, if the links' file names agree on one."""
    versions = set(filter(None, (file_version(link.name) for link in links)))
    if len(versions) != 1:
        return None
    version = versions.pop()
    if version < 100:
        return version
    # Three digits hold the minor version too, as in nvrtc64_120_0.dll.
    return version // 10 if version < 1000 else None
