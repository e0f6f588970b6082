"""What a wheel's Python files do that bears on loading its binaries."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property

from wheelkit.archive import Wheel
from wheelkit.core.errors import BadWheelError
from wheelkit.formats import library_stem
from wheelkit.pysource.dll_folders import Added, added_folders
from wheelkit.pysource.handlers import OPENERS, Guard, classify, handler_for, names_in
from wheelkit.pysource.imports import Import, modules_of, parse, parse_imports
from wheelkit.pysource.packages import Packages
from wheelkit.pysource.startup import texts_in

_OPENS_LIBRARY = (b"CDLL", b"WinDLL", b"LoadLibrary", b"load_library", b"dlopen")
_IMPORT_STATEMENT = re.compile(
    rb"(?:from|import|import_module|in(?= [(\[]))\b(?:\\\r?\n|\([^()]*\)|[^\n])*"
)
_SETTINGS_SUFFIXES = (".json", ".txt", ".toml", ".cfg", ".ini", ".yaml", ".yml")
_LARGEST_SETTINGS = 1 << 16
_COMMENT_LINE = re.compile(rb"^[ \t]*#.*", re.M)


class PythonFacts:
    """Each is worked out when it is first asked for. `patched` replaces members' content."""

    def __init__(
        self, wheel: Wheel, patched: Mapping[str, bytes], namespaces: Iterable[str]
    ) -> None:
        self._wheel = wheel
        self._patched = patched
        self.packages = Packages(wheel, self.read, namespaces)
        self.imports_in: Callable[[str], list[Import]] = cache(self._imports_in)
        self._importers_of = cache(self._find_importers)
        self._never_at_import: set[str] = set()
        self._dll_folders: dict[str, list[Added]] = {}
        self._mentions: dict[tuple[bytes, ...], dict[str, bytes]] = {}

    def read(self, member: str) -> bytes:
        try:
            return self._patched.get(member) or self._wheel.read(member)
        except BadWheelError:  # the archive rules report it
            return b""

    def files(self, suffixes: tuple[str, ...] = (".py", ".pth")) -> Iterator[tuple[str, bytes]]:
        return ((m, self.read(m)) for m in self._wheel.members if m.endswith(suffixes))

    def having(self, words: tuple[bytes, ...]) -> dict[str, bytes]:
        """The files, other than tests, that have one of the words outside a comment."""
        if words not in self._mentions:
            rough = ((m, text) for m, text in self.files() if any(word in text for word in words))
            self._mentions[words] = {
                member: code
                for member, text in rough
                if not self.packages.is_in_test_folder(member)
                if (code := _COMMENT_LINE.sub(b"", text)) and any(word in code for word in words)
            }
        return self._mentions[words]

    def is_test_data(self, member: str) -> bool:
        """In a folder of tests or examples, and no module that other code insists on."""
        return self.packages.is_in_test_folder(member) and not self.is_required(member)

    def opens(self, library: str) -> str | None:
        """A file that opens libraries and has this one's name in a string."""
        stem = re.escape(library_stem(library).encode(errors="replace"))
        named = re.compile(
            rb"""["'/\\](lib)?%s(-[\w*]+)?(["']|\.so|\.dll|\.?[*{%%])""" % stem, re.I
        )
        having = self.having(_OPENS_LIBRARY)
        return next((member for member, text in having.items() if named.search(text)), None)

    def opens_files_in(self, folder: str) -> bool:
        return any(names_folder(text, folder) for text in self.having(_OPENS_LIBRARY).values())

    def may_import(self, member: str) -> bool:
        """Whether an import statement has the module's own name, in whatever package."""
        word = self.packages.module_name(member).rpartition(".")[2].encode()
        return any(word in text for text in self._import_statements.values())

    def opens_any(self) -> bool:
        return bool(self.having(_OPENS_LIBRARY))

    def shares_symbols(self) -> bool:
        return bool(self.having((b"RTLD_GLOBAL",)))

    def is_optional(self, member: str) -> bool:
        """Whether the package imports this extension module, and always copes without it."""
        return bool(self._importers_of(member)) and not self.is_required(member)

    def is_required(self, member: str) -> bool:
        """Whether the package imports this extension module with no way to cope without it."""
        return not all(each.optional for _, each in self._importers_of(member))

    def guards(self, member: str) -> list[tuple[str, Guard | None]]:
        """Each file at which a failure to import the module ends, with its handler if any."""
        ends: list[tuple[str, Guard | None]] = []
        queue = [member]
        for current in queue:
            is_package = current.endswith("/__init__.py")
            inside = self.packages.module_name(current) + "."
            sites = [
                (self._sources[name], each)
                for name, each in self._importers_of(current)
                if not (is_package and f"{name}.".startswith(inside))
            ]
            # What is inside a package is reached through it, and users import the outermost.
            is_covered = any(
                each in queue for each in self.packages.enclosing(current) if each != current
            )
            if (not sites and not is_covered) or (current != member and "." not in inside[:-1]):
                ends.append((current, None))
                continue
            for source, each in sites:
                if each.guard or not each.line:
                    ends.append((source, each.guard))
                elif source not in queue:
                    queue.append(source)
        return list(dict.fromkeys(ends))

    def opening_guard(self, library: str) -> tuple[str, Guard] | None:
        """The file and handler that catch a failure of ctypes to open the library."""
        source = self.opens(library)
        if source is None or (tree := parse(self.read(source))) is None:
            return None
        assigned = [each for each in ast.walk(tree) if isinstance(each, ast.Assign)]
        for node in ast.walk(tree):
            if isinstance(node, ast.Try) and (handler := handler_for(node, "OSError")):
                used = set().union(*map(names_in, node.body))
                parts = [
                    *node.body,
                    *(
                        a
                        for a in assigned
                        if used & names_in(a.targets[0]) and a.lineno < node.lineno
                    ),
                ]
                if used & OPENERS and library_stem(library) in "".join(map(ast.unparse, parts)):
                    return source, classify(node, handler, tree, lambda *_: None)
        return None

    def runs_at_import(self, member: str) -> bool:
        """Whether importing a top-level package fails if this module's import does."""
        # Depth first, and the importer nearest the top first, so that few files need parsing.
        path, seen = [iter([member])], set[str]()
        while path:
            if (current := next(path[-1], None)) is None:
                path.pop()
            elif self.packages.module_name(current) in self._top_level:
                return True
            elif current not in seen and current not in self._never_at_import:
                seen.add(current)
                path.append(self._certain_importers(current))
        self._never_at_import |= seen
        return False

    def _certain_importers(self, member: str) -> Iterator[str]:
        module = self.packages.module_name(member)
        for source in sorted(self._mentioning(member), key=_depth):
            if source not in self._never_at_import and any(
                each.line and not each.optional for each in self._imports_of(module, source)
            ):
                yield source

    def settings_of(self, member: str) -> list[str]:
        """The texts of the data files, and modules without functions, that it names beside it."""
        folder, source, texts = posixpath.dirname(member), self.read(member), list[str]()
        for other, entry in self._wheel.members.items():
            if not other.startswith(folder):
                continue
            where, _, name = other.rpartition("/")
            if where != folder or other == member or entry.size > _LARGEST_SETTINGS:
                continue
            stem, suffix = posixpath.splitext(name)
            if suffix in _SETTINGS_SUFFIXES and name.encode() in source:
                texts += re.findall(r"[\w./\\+-]+", self.read(other).decode("latin-1"))
            elif suffix == ".py" and any(e.module.endswith(stem) for e in self.imports_in(member)):
                tree = None if b"def " in self.read(other) else parse(self.read(other))
                texts += texts_in(tree) if tree else ()
        return texts

    def importers(self, member: str, having: re.Pattern[bytes] | None = None) -> list[str]:
        module, sources = self.packages.module_name(member), self._mentioning(member)
        likely = (each for each in sources if having is None or having.search(self.read(each)))
        return [each for each in likely if any(self._imports_of(module, each))]

    @cached_property
    def _top_level(self) -> list[str]:
        return self.packages.top_level(())

    def may_precede(self, member: str, *, in_order: bool) -> set[str]:
        """The modules that the package's own code may import before this one.

        `in_order` stops where one of its own packages is sure to have imported it. Failing
        that, its own name is among them, as users may import anything first.
        """
        module = self.packages.module_name(member)
        stack = [(name, False) for each, _ in self._importers_of(member) for name in _lineage(each)]
        stack += ((name, in_order) for name in _lineage(module.rpartition(".")[0]))
        seen = set()
        while stack and stack[-1] != (module, True):
            name, is_certain = stack.pop()
            if name not in seen and name in self._sources:
                for each in reversed(self.imports_in(self._sources[name])):
                    stack += ((n, is_certain and each.is_certain) for n in _lineage(each.module))
            seen.add(name)
        return seen - {module} if stack else seen | {module}

    def dll_folders(self, member: str, location: str) -> list[Added]:
        """What a file adds to the search for DLLs, when it is installed at `location`."""
        if member not in self._dll_folders:
            source = _COMMENT_LINE.sub(b"", self.read(member))
            self._dll_folders[member] = added_folders(source, location)
        return self._dll_folders[member]

    @cached_property
    def _sources(self) -> dict[str, str]:
        members = (member for member in self._wheel.members if member.endswith(".py"))
        return {self.packages.module_name(member): member for member in members}

    @cached_property
    def _import_statements(self) -> dict[str, bytes]:
        """Roughly, and only to choose the files that are worth parsing."""
        return {
            member: b" ".join(_IMPORT_STATEMENT.findall(text))
            for member, text in self.files((".py",))
            if not self.packages.is_in_test_folder(member)
        }

    def _find_importers(self, member: str) -> list[tuple[str, Import]]:
        module = self.packages.module_name(member)
        return [
            (self.packages.module_name(source), each)
            for source in self._mentioning(member)
            for each in self._imports_of(module, source)
        ]

    def _mentioning(self, member: str) -> list[str]:
        word = self.packages.module_name(member).rpartition(".")[2].encode()
        whole = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(word))
        texts = self._import_statements.items()
        return [s for s, text in texts if word in text and s != member and whole.search(text)]

    def _imports_of(self, module: str, source: str) -> Iterator[Import]:
        return (e for e in self.imports_in(source) if f"{e.module}.".startswith(f"{module}."))

    def _imports_in(self, member: str) -> list[Import]:
        package = posixpath.dirname(self._wheel.installed(member).path).split("/")

        def definition(statement: ast.ImportFrom, name: str) -> ast.AST | None:
            source = self._sources.get(next(modules_of(statement, package)))
            tree = parse(self.read(source)) if source else None
            return next(
                (n for n in (tree.body if tree else ()) if getattr(n, "name", "") == name), None
            )

        return parse_imports(self.read(member), package, definition)


def names_folder(source: bytes, folder: str) -> bool:
    name = re.escape(posixpath.basename(folder).encode())
    return bool(re.search(rb"""["'/\\]%s["'/\\]""" % name, source, re.I))


def _depth(member: str) -> tuple[int, bool]:
    return member.count("/"), not member.endswith("/__init__.py")


def _lineage(module: str) -> Iterator[str]:
    """The module, then each package above it."""
    while module:
        yield module
        module = module.rpartition(".")[0]
