"""What a machine must have for a build to be chosen, and the probes that look for it.

A probe is a proxy's table without the proxy. It has the hook search exactly as it would at a
library's first call. It lists no function, so the hook need not load the library to answer.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property

from wheelkit.analysis import Link
from wheelkit.catalog import Library
from wheelkit.core.names import canonicalize_name
from wheelkit.formats import for_format, naming, unhashed
from wheelkit.formats.kernels import vendors_in
from wheelkit.formats.kernels.cuda_code import toolkit_major
from wheelkit.inspection.strings import opens_by_name
from wheelkit.lazy.stages.proxy_search import search_for
from wheelkit.planning.merge.build import Build
from wheelkit.proxy.hook import load_hook
from wheelkit.proxy.spec import ProxySpec, Search
from wheelkit.proxy.table import write_table
from wheelkit.requirements.cuda_major import CudaEvidence, agreed_major, cuda_major_in
from wheelkit.requirements.declared import requirements_of
from wheelkit.size.inventory import kernels_of

_TITLES = {"cuda": "CUDA", "rocm": "ROCm"}
_GROUP_OF_VENDOR = {"nvidia": "cuda", "amd": "rocm"}
# The libraries of a toolkit are installed together, unlike cuDNN or TensorRT.
_TOOLKITS = ("cuda-toolkit", "rocm")
_CUDA_DRIVERS = ("libcuda.so.1", "nvcuda.dll")
# AMD's driver for Windows installs this. On Linux, the driver shows as a device.
_AMD_DRIVERS = ("atiadlxx.dll",)
# Kernels that --compress-kernels has recompressed need a driver for CUDA 12.4.
_FOR_COMPRESSED_KERNELS = 12040


class Needs:
    def __init__(self, build: Build, all_builds: Sequence[Build]) -> None:
        self._all_builds = all_builds
        self._build = build
        self._model = build.model
        self._gpu_links = [link for link in build.model.graph.links if link.is_gpu]
        # The content of each probe that has been asked for, by its path.
        self.probes: dict[str, bytes] = {}

    def __str__(self) -> str:
        if self.driver == "cuda" and self.cuda_major:
            return f"CUDA {self.cuda_major}"
        return _TITLES.get(self.driver, "a GPU" if self.uses_gpu else "")

    @cached_property
    def cuda_major(self) -> int | None:
        return self.evidence.major or self._model.options.cuda_major

    @cached_property
    def evidence(self) -> CudaEvidence:
        model = self._model
        linked = agreed_major(link.cuda_major for link in self._gpu_links)
        return CudaEvidence(
            linked=linked,
            # The links outrank the GPU code, which is slow to decompress.
            compiled=None if linked else self._major_of_kernels(),
            required=requirements_of(model).cuda_major,
            named=cuda_major_in(self._build.old_name) or cuda_major_in(self._build.label),
        )

    def _major_of_kernels(self) -> int | None:
        kernels = kernels_of(self._model)
        majors = [toolkit_major(node.file, kernels[node]) for node in kernels]
        return max(filter(None, majors), default=None)

    @property
    def uses_gpu(self) -> bool:
        return bool(self._gpu_links or self._groups or self.distributions)

    @property
    def is_always_met(self) -> bool:
        """Whether there is nothing to look for, as when the wheel holds its own DirectML."""
        return not (self.driver or self._essential_links or self.distributions)

    @property
    def driver(self) -> str:
        """Whose driver it needs: "cuda" or "rocm". It is "" if it serves both, or neither."""
        return min(self._groups) if len(self._groups) == 1 else ""

    @property
    def driver_version(self) -> int:
        manifest_keys = {remembered.key for remembered in self._model.view.remembered}
        is_compressed = self._model.choices.manifest.needs_driver or "needs_driver" in manifest_keys
        return max(1000 * (self.cuda_major or 0), _FOR_COMPRESSED_KERNELS if is_compressed else 0)

    @cached_property
    def _groups(self) -> set[str]:
        groups = {link.library.group for link in self._gpu_links if link.library}
        groups.update(_GROUP_OF_VENDOR[vendor] for vendor in self._vendors_of_kernels)
        if not groups and self._uses_cuda_unseen():
            groups.add("cuda")
        return {group for group in _TITLES if group in groups}

    def _uses_cuda_unseen(self) -> bool:
        """Whether it is for CUDA, though it has no GPU code and links no GPU library."""
        if not self.cuda_major:
            return False
        return bool(self.distributions) or self._says_cuda() or self._opens_cuda_driver()

    def _says_cuda(self) -> bool:
        """Whether its label, name or requirements set it apart as a build for CUDA.

        What all the builds state does not count, since a build for the CPU may inherit that.
        """
        in_all = set.intersection(*map(_stated_majors, self._all_builds))
        return bool(cuda_major_in(self._build.label) or _stated_majors(self._build) - in_all)

    def _opens_cuda_driver(self) -> bool:
        """A binary with the static CUDA runtime links no GPU library, and may have no kernels."""
        names = for_format(_CUDA_DRIVERS, self._model.platform.format)
        return any(opens_by_name(node, name) for node in self._model.graph.nodes for name in names)

    @cached_property
    def distributions(self) -> list[str]:
        """The requirements, such as libraft-cu12, that ship libraries for the build's CUDA.

        The catalog does not know those libraries, and their files have the same name for any CUDA.
        """
        requirements = requirements_of(self._model)
        candidates = [
            each
            for each in requirements.installed
            if cuda_major_in(each.name) and not self._model.catalog.supplied_by(each)
        ]
        links = self._model.graph.links
        unknown = [link for link in links if not (link.provider or link.library or link.is_system)]
        suppliers = {requirements.supplier(link, candidates) for link in unknown}
        # A build with no other GPU library must have its GPU code from one of the candidates.
        if not self._essential_links:
            suppliers.update(each.name for each in candidates)
        return sorted(canonicalize_name(name) for name in suppliers if name)

    def runtimes(self) -> list[str]:
        """How the file names start, in lower case, that show its toolkit to be loaded."""
        hip = [link for link in self._gpu_links if link.library and link.library.name == "hip"]
        starts = {unhashed(link.name) for link in hip}
        if self.driver == "cuda" and self.cuda_major:
            for library in self._model.catalog.libraries:
                if library.family == "cuda-toolkit" and library.cuda_majors == "same":
                    starts.update(self._starts_of(library))
        return sorted(start.lower() for start in starts)

    def _starts_of(self, library: Library) -> Iterator[str]:
        """Such as libcudart.so.12 for libcudart.so*, and cudart64_12 for cudart64_??.dll."""
        for glob in for_format(library.files, self._model.platform.format):
            if glob.endswith(".so*"):
                yield f"{glob.removesuffix('*')}.{self.cuda_major}"
            elif "_?" in glob:
                yield f"{glob.partition('?')[0]}{self.cuda_major}"

    def library_probes(self) -> dict[str, str]:
        model = self._model
        by_name: dict[str, list[Link]] = {}
        for link in self._essential_links:
            by_name.setdefault(link.name, []).append(link)
        probes = {}
        for name, links in sorted(by_name.items()):
            search = search_for(model, links, model.libs_folder, self.cuda_major, None)
            probes[name] = self._probe(name, search)
        return probes

    def driver_probes(self) -> list[str]:
        names = {"cuda": _CUDA_DRIVERS, "rocm": _AMD_DRIVERS}.get(self.driver, ())
        names = for_format(names, self._model.platform.format)
        return [self._probe(name, Search(driver=True, site="..")) for name in names]

    @cached_property
    def _essential_links(self) -> list[Link]:
        """The links to the outside GPU libraries without which the build is of no use.

        A library such as TensorRT does not count if only an optional module or plugin links it.
        """
        model = self._model
        outside = [
            link
            for link in self._gpu_links
            if not (link.provider or link.is_framework or link.name in _CUDA_DRIVERS)
        ]
        importers = {link.importer for link in outside}
        graph = model.graph
        users = [entry for entry in graph.entries if not importers.isdisjoint(graph.walk(entry))]
        at_import = [entry for entry in users if model.code.imports.runs_at_import(entry.member)]
        of_toolkit = [link for link in outside if link.library and link.library.family in _TOOLKITS]
        is_all_needed = len(users) == 1 or not (at_import or of_toolkit or self._vendors_of_kernels)
        loaded = graph.closure(users if is_all_needed else at_import)
        return [link for link in outside if link in of_toolkit or link.importer in loaded]

    @cached_property
    def _vendors_of_kernels(self) -> set[str]:
        vendors = set()
        for node in self._model.graph.nodes:
            with naming(node.member):
                vendors |= vendors_in(node.file, node.binary.format)
        return vendors

    def _probe(self, library: str, search: Search) -> str:
        platform = self._model.platform
        hook = load_hook(platform.system, platform.arch)
        project = self._model.wheel.filename.distribution
        spec = ProxySpec(library, platform.arch, hook, (), search, importer=project)
        # With no functions, the size of a pointer plays no part.
        content = write_table(spec, pointer_size=8).content
        # The hook tells probes apart by their file names.
        name = f"wheelkit-probe-{hashlib.sha256(content).hexdigest()[:12]}"
        path = f"{self._model.libs_folder.removeprefix(platform.site + '/')}/{name}"
        self.probes[path] = content
        return path


def _stated_majors(build: Build) -> set[int]:
    """The majors of CUDA in the build's name, and in the requirements of a plain install."""
    model = build.model
    required = map(model.catalog.cuda_major_of_requirement, requirements_of(model).installed)
    return set(filter(None, [cuda_major_in(build.old_name), *required]))
