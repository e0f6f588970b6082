"""The interface for Linux, and the rules of its two loaders."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from wheelkit.analysis import Edit, Link, LoadModel, Node, Objection, Platform, Step
from wheelkit.analysis.libraries import missing
from wheelkit.analysis.nodes import Kind, is_eager
from wheelkit.analysis.platform import Chain, Check, Process
from wheelkit.archive import PREFIX
from wheelkit.archive.linux_tags import parse_tag
from wheelkit.config import Options
from wheelkit.core.binary import Binary
from wheelkit.formats.elf.records import ElfBinary, ElfEdits
from wheelkit.host.search import variable_folders
from wheelkit.platforms.linux import (
    driver_loaders,
    late_loading,
    lazy,
    libc,
    libpython,
    loadability,
    pure,
    run_paths,
    stack,
    symbols,
    tags,
)
from wheelkit.platforms.linux.files import ORIGIN, elf
from wheelkit.platforms.linux.policy import FAMILIES, allowed_by_any
from wheelkit.platforms.linux.scripts import is_script, move_scripts
from wheelkit.platforms.linux.system_folders import system_folders

# Every desktop has them. Most talk to its display, sound or session servers.
_DESKTOP = (
    r"lib(X[a-z]+|X11-xcb|xcb(-[\w-]+)?|xkb[\w-]+|xshmfence|wayland-[\w-]+|EGL|GLX|GLESv2|OpenGL"
    r"|gbm|drm|va(-\w+)?|fontconfig|freetype|dbus-1|udev|asound|pulse[\w-]*|nss3|nssutil3|smime3"
    r"|nspr4|plc4|plds4|gssapi_krb5|gio-2\.0|gmodule-2\.0|g[dt]k-3|cups|pcsclite|speechd"
    r"|zstd|brotli(common|dec))\.so\.?\d*"
)
_TRIPLETS = {"i686": "i386", "armv7l": "arm", "ppc64": "powerpc64", "ppc64le": "powerpc64le"}


class Linux(Platform):
    name, format, module_extension = "linux", "elf", ".so"
    variables = ("AUDITWHEEL_",)
    installation_folders = ("lib64", "lib")
    search_variable = "LD_LIBRARY_PATH"
    has_global_symbols = True
    essential = r"ld-.*|libc\..*|lib(dl|pthread)\.so.*|libpython.*"

    claims_pure = staticmethod(pure.holds_binaries)
    imports = staticmethod(lazy.imports)
    borrowers = staticmethod(lazy.borrowers)
    blockers = staticmethod(lazy.blockers)
    reason_to_load_early = staticmethod(lazy.reason_to_load_early)
    run_path_for_proxy = staticmethod(late_loading.run_path_for_proxy)
    openers = staticmethod(late_loading.openers)
    proxy_folder = staticmethod(lazy.proxy_folder)
    redirect = staticmethod(lazy.redirect)
    unfound = staticmethod(run_paths.unfound)
    obstacles = staticmethod(run_paths.obstacles)
    reach = staticmethod(run_paths.reach)
    python_api = staticmethod(libpython.python_api)
    undefined = staticmethod(symbols.undefined)
    floor = staticmethod(tags.floor)
    tag_promises = staticmethod(tags.promises)

    must_stay_outside = staticmethod(driver_loaders.must_stay_outside)

    def refined(self, tags: Sequence[str], nodes: Sequence[Node], options: Options) -> Platform:
        families = {tag.family for tag in map(parse_tag, tags) if tag}
        if len(families) == 1:
            return self
        asked = None if families else parse_tag(options.plat or "")
        named = {libc.libc_of_suffix(node.name) for node in nodes} - {None}
        is_musl = (
            named == {"musl"} if named else asked is not None and asked.family == FAMILIES["musl"]
        )
        return self.by_binaries([node.binary for node in nodes], is_musl)

    def by_binaries(self, binaries: Sequence[Binary], is_musl_asked: bool = False) -> Platform:
        """A file that links no libc says nothing, so glibc is assumed unless musl shows."""
        linked = set(map(libc.linked_libc, binaries))
        is_musl = "glibc" not in linked and ("musl" in linked or is_musl_asked)
        return (Musl if is_musl else Glibc)(self.arch, self.python)

    def requested_tag(self, options: Options) -> str | None:
        tag = None if options.no_update_tags else parse_tag(options.plat or "")
        return f"linux_{tag.arch}" if tag and tag.arch else None

    @property
    def markers(self) -> Mapping[str, str]:
        system = {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"}
        return system | {"platform_machine": self.arch}

    def in_module_suffix(self, python: str) -> str:
        own = "gnu" if self.system == "glibc" else "musl" if libc.names_musl(python) else "gnu|musl"
        return rf"{_TRIPLETS.get(self.arch, self.arch)}-linux-({own})\w*"

    def may_emulate(self, binary: Binary) -> bool:
        return (binary.format, binary.arch, self.arch) == (self.format, "i686", "x86_64")

    def classify(self, name: str) -> Kind:
        if owner := libc.libc_of(name):
            return "foundation" if owner == self.system else "foreign-libc"
        if name in allowed_by_any(self.system):
            return "promised"
        return "python" if libpython.is_libpython(name) else "other"

    def absence(self, model: LoadModel, link: Link) -> Iterable[Objection] | None:
        if link.kind == "foreign-libc" or (link.kind == "python" and link.where == "external"):
            return ()  # among `objections`
        if model.choices.is_provided(link) or not re.fullmatch(_DESKTOP, link.name):
            return None
        fix = "Tell users which system packages to install, and accept it with --exclude LIB."
        doubt = "A Linux desktop usually has it; a server or container may not."
        return [missing(model, link)._replace(fix=fix).doubted(doubt)]

    def objections(self, model: LoadModel) -> Iterable[Objection]:
        return [
            *libc.objections(model),
            *libpython.objections(model),
            *loadability.too_new_for_armv6(model),
        ]

    def inspections(self, model: LoadModel) -> Iterable[Check]:
        from wheelkit.platforms.linux.inspections import misaligned, unused_libraries
        from wheelkit.platforms.linux.programs import cannot_start

        return (
            unused_libraries,
            run_paths.of_builder,
            tags.too_old,
            misaligned,
            loadability.unloadable,
            cannot_start,
        )

    def lacking(self, model: LoadModel, link: Link, provider: Node) -> Sequence[object]:
        return symbols.lacking_in(model.graph, link, provider)

    def init_scope(self, model: LoadModel, module: Node) -> Iterable[Node]:
        return model.graph.closure([module], is_eager)

    def host_folders(self, name: str, chain: Chain, options: Options) -> Iterator[str]:
        """`--ldpaths` takes the place of LD_LIBRARY_PATH and the system's folders."""
        added = variable_folders("AUDITWHEEL_LD_LIBRARY_PATH")
        if options.ldpaths is None:
            added += variable_folders("LD_LIBRARY_PATH")
        system = system_folders(self.system) if options.ldpaths is None else options.ldpaths
        process = Process((), added, [str(folder.absolute()) for folder in system])
        for folder in self.search("", chain, process):
            yield from (re.sub(r"\$(?:LIB\b|\{LIB\})", lib, folder) for lib in ("lib64", "lib"))

    def unfit(self, path: Path, binary: Binary, wheel: Iterable[Node]) -> str:
        assert isinstance(binary, ElfBinary)
        if fault := super().unfit(path, binary, wheel):
            return fault
        if binary.soft_float != any(elf(node).soft_float for node in wheel):
            return f"is not for the {'hard' if binary.soft_float else 'soft'}-float ABI"
        linked = libc.linked_libc(binary) or self.system
        return "" if linked == self.system else f"is for {linked}, not {self.system}"

    def homes(self, model: LoadModel) -> Mapping[Node, str]:
        def home(node: Node) -> str:
            scheme = model.wheel.installed(node.member).scheme
            # Such a program is moved under site-packages.
            if scheme == "site" or is_script(model, node):
                return model.libs_folder
            # The way from the prefix to site-packages differs between installations.
            in_prefix = f"{PREFIX}/lib{model.libs_folder.removeprefix(self.site)}"
            return in_prefix if scheme == "data" else node.folder

        return {node: home(node) for node in model.graph.nodes}

    def admit(self, model: LoadModel) -> Step:
        return [*tags.admit(model), *libc.admit(model)]

    def tidy(self, model: LoadModel) -> Step:
        moves = list(move_scripts(model))
        model = model.after(moves)
        steps = (libpython.unlink, run_paths.tidy, stack.clear, driver_loaders.second_instances)
        return [*moves, *(each for step in steps for each in step(model))]

    def finish(self, model: LoadModel) -> Step:
        return tags.retag(model)

    def name_bundled(self, model: LoadModel, node: Node, name: str | None) -> Step:
        return [Edit(node, ElfEdits(soname=name))] if name else []

    def fingerprint(self, node: Node) -> object:
        return isinstance(node.edits, ElfEdits) and node.edits.clear_executable_stack


class Glibc(Linux):
    system, hiding_variable = "glibc", "LD_AUDIT"
    hiding_limit = "It got past the loader's audit interface, or that is not set up for this CPU"

    def search(self, name: str, chain: Chain, process: Process) -> Iterable[str]:
        """As ld.so(8) has it. DT_RUNPATH serves only its own file, and hides every DT_RPATH."""
        if "/" in name:
            return _folders(chain[:1], [name.rpartition("/")[0]])
        if chain and not elf(chain[0]).run_path_inherited:
            return [*process.added, *_folders(chain[:1]), *process.system]
        inherited = [each for each in chain if elf(each).run_path_inherited]
        return [*_folders(inherited), *process.added, *process.system]

    def known_as(self, node: Node, asked_for: str | None) -> Iterable[str]:
        return filter(None, (asked_for, node.binary.soname))

    def objections(self, model: LoadModel) -> Iterable[Objection]:
        return [*super().objections(model), *stack.objections(model)]

    def tidy(self, model: LoadModel) -> Step:
        stacks = () if model.options.clear_execstack else stack.objections(model)
        return [*super().tidy(model), *(each.left_uncured() for each in stacks)]

    def finish(self, model: LoadModel) -> Step:
        edits = list(run_paths.put_first(model))
        return [*edits, *super().finish(model.after(edits) if edits else model)]

    def inspections(self, model: LoadModel) -> Iterable[Check]:
        from wheelkit.platforms.linux.inspections import orphan_version_needs

        return *super().inspections(model), orphan_version_needs

    def lacking(self, model: LoadModel, link: Link, provider: Node) -> Sequence[object]:
        return [
            *super().lacking(model, link, provider),
            *symbols.lacking_versions(model.graph, link, provider),
        ]


class Musl(Linux):
    """It ignores symbol versions, sonames and requests for an executable stack."""

    system = "musl"

    def search(self, name: str, chain: Chain, process: Process) -> Iterable[str]:
        """As `load_library` in ldso/dynlink.c has it: every importer's run path is passed on."""
        if "/" in name:
            return []  # it is opened as written
        # One token other than $ORIGIN voids the whole run path.
        usable = [e for e in chain if "$" not in ORIGIN.sub("", ":".join(elf(e).run_path))]
        return [*process.added, *_folders(usable), *process.system]

    def known_as(self, node: Node, asked_for: str | None) -> Iterable[str]:
        return filter(None, [asked_for])


def _folders(chain: Chain, entries: Sequence[str] = ()) -> Iterator[str]:
    """Of each file's run path. `..` is left in, since a host's file system follows links first."""
    for each in chain:
        for entry in entries or elf(each).run_path:
            if (origin := ORIGIN.match(entry)) and each.folder:
                yield each.folder + entry[origin.end() :]
            elif entry.startswith("/"):
                yield entry
