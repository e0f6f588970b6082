"""What a build's Python code shows of the files that it reaches by path, and not by an import.

The answers decide only how a wheel is laid out. They err towards "it may", which costs a copy. A
wrong "no" leaves code without a file, and does not lead it to another build's.
"""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from wheelkit.planning.merge.build import Build, is_within
from wheelkit.planning.merge.modules import stem_of
from wheelkit.planning.merge.searches import Searches
from wheelkit.pysource.facts import names_folder, names_library
from wheelkit.requirements.declared import requirements_of

# The end of a string that names code, such as "worker.py", "lib/libfoo.so.1", "*.dll" or ".so".
_CODE_FILE = re.compile(rb"""["'/\\]([\w*?{}%.+-]{0,99}\.(?:py|so|pyd|dll)[\d.*{}]{0,20})["']""")
_CODE_SUFFIX = re.compile(rb"""\.(?:py|so|pyd|dll)[\d.*{}]{0,20}["']""")
_FORMAT_FIELD = re.compile(r"\{[\w.]*\}|%[sd]|\*\*")
_QUOTED_NAME = re.compile(rb"""["'/\\]([\w*?{}%.+-]{1,99})(?=["'/\\])""")
_LISTING_WORDS = (
    "listdir",
    "scandir",
    "glob",
    "iglob",
    "rglob",
    "iterdir",
    "walk",
    "fwalk",
    "resource_listdir",
)
# With these, code can start a path from a module's place.
_LOCATING = (b"__file__", b"__path__", b"resources", b"__spec__")
# With these, code can ask a function or a frame for its file.
_ASKS_CODE = ("co_filename", "getfile", "getabsfile", "getsourcefile", "getframeinfo")
_READS_STACK = (b"inspect.stack(", b"extract_stack(", b"getouterframes(")
# With these, code can put together the file name of an extension module.
_MAKES_SUFFIX = (b"EXTENSION_SUFFIXES", b"EXT_SUFFIX")

# Uses of `__file__` that keep only its folder, and so do not need the file itself to be there.
_FOR_FOLDER = re.compile(
    rb"(dirname|split)\(\s*([\w.]+\(\s*){0,2}[\w.]{0,99}__file__"
    rb"|__file__\s*\)(\.\w+\(\))*\.(parent|with_name)"
    rb"""|__file__\s*,\s*(os\.(path\.)?pardir|["']\.\.)"""
)
_FILE_OF_MODULE = re.compile(rb"(?:(\w{1,99})\.)?__file__")
_CLIMBS = re.compile(
    rb"""["']\.\.["'/\\]|pardir|dirname\(\s*[\w.]*dirname\(|\.parent\.parent|\.parents\[|dirname\(\w+\)"""
)
_NAME_OF_FOLDER = re.compile(
    rb"basename\([\w.(]*dirname\([\w.(]*__file__|__file__[\w.()]*\.parent\.name"
)
# How code may spell a path through the folder TOP.
_AS_FIRST_PART = rb"""["']TOP[/\\]"""
_AS_LATER_PART = (
    rb"""(\.\.|\})[/\\]+TOP["'/\\]""",
    rb"""["'][/\\]+TOP["'/\\]""",
    rb"""/\s*["']TOP["']""",
    rb"""(join|joinpath|Path)\((.{0,200}\n){0,3}?.{0,200}(?<![\w=] )["']TOP["']\s*[,)]""",
)
_AS_FIRST_OF_TUPLE = rb"""(?<!\w)[(\[]["']TOP["'],"""


class Clues:
    def __init__(self, build: Build, searches: Searches) -> None:
        self._build = build
        self._find_all = searches.find_all
        self._has_any = searches.has_any
        code = build.model.code
        self._sources = {
            path: source
            for path, source in build.sources.items()
            if path not in build.generated and not code.is_test_data(build.files[path].member)
        }
        # The files that can start a path from their own place.
        self._locating = {
            path: source
            for path, source in self._sources.items()
            if self._has_any((b"__file__", b"__path__"), source)
        }
        self._listing = self._with_word(*_LISTING_WORDS)

    def _with_word(self, *words: str) -> dict[str, bytes]:
        paths = map(self._build.path_of, self._build.model.code.with_word(*words))
        return {path: self._sources[path] for path in paths if path in self._sources}

    # --- Files

    @property
    def lists_folders(self) -> bool:
        return bool(self._listing)

    @cached_property
    def asks_code_for_file(self) -> bool:
        """Whether a path may start from `co_filename`, and not from `__file__`."""
        reads_stack = any(self._has_any(_READS_STACK, text) for text in self._sources.values())
        return reads_stack or bool(self._with_word(*_ASKS_CODE))

    def names_in_path(self, path: str) -> bool:
        """Whether code that starts paths from a module's place has this path's last part."""
        return posixpath.basename(path) in self._names_in_paths

    def may_open_source(self, path: str) -> bool:
        """Whether a Python file may be read, run or listed as a file."""
        folder, name = posixpath.split(path)
        if any(not glob.startswith("*") for glob in self._globs_matching(name)):
            return True
        for lister, globs in self._filters.items():
            is_near = is_within(path, posixpath.dirname(lister)) or self.names_in_path(folder)
            if is_near and _matches_any(name, globs):
                return True
        # A listing with no filter may be a search for plugins, which passes over `__init__.py`.
        return name != "__init__.py" and self._may_be_listed_whole(folder)

    def may_open_module(self, path: str) -> bool:
        """Whether an extension module may be opened or listed as a file."""
        name = posixpath.basename(path)
        if any(not glob.startswith("*") for glob in self._globs_matching(name)):
            return True
        if any(_matches_any(name, globs) for globs in self._filters.values()):
            return True
        code = self._build.model.code
        is_opened = bool(code.opens(name) or code.openers_of(self._build.nodes[path].location))
        return is_opened or self._makes_suffixes

    def may_open_library(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        if folder.endswith(".libs"):
            # The names there have hashes, so code must list the folder to get at one.
            return any(names_folder(source, folder) for source in self._listing.values())
        # Code that names a folder without Python files may hand it out, as for a linker.
        is_handed_out = folder not in self._folders_of_sources and self.names_in_path(folder)
        if is_handed_out or self._globs_matching(name):
            return True
        opens_any = self._build.model.code.opens_any_library()
        return opens_any and any(names_library(text, name) for text in self._sources.values())

    def needs_own_file(self, path: str) -> bool:
        """Whether a module's `__file__` is used for more than to find its folder."""
        name = posixpath.basename(stem_of(path).removesuffix("/__init__"))
        return path in self._whole_files or name in self._whole_files

    def _may_be_listed_whole(self, folder: str) -> bool:
        for lister, globs in self._filters.items():
            is_own_folder = lister in self._locating and posixpath.dirname(lister) == folder
            if not globs and (is_own_folder or self.names_in_path(folder)):
                return True
        return False

    def _globs_matching(self, name: str) -> list[str]:
        spelled = [name] if name in self._code_globs else []
        return [*spelled, *(glob for glob in self._wild_code_globs if fnmatchcase(name, glob))]

    @cached_property
    def _wild_code_globs(self) -> list[str]:
        return [glob for glob in self._code_globs if "*" in glob or "?" in glob]

    @cached_property
    def _code_globs(self) -> set[str]:
        """A glob for each string that ends as the name of a code file does."""
        texts: set[bytes] = set()
        for source in self._sources.values():
            # This search is much quicker than the next.
            if self._find_all(_CODE_SUFFIX, source):
                texts.update(self._find_all(_CODE_FILE, source))
        return set(map(_as_glob, texts))

    @cached_property
    def _filters(self) -> dict[str, set[str]]:
        """For each file that lists folders, the globs by which it may pick files, as "*.py"."""
        filters = {}
        for path, source in self._listing.items():
            globs = map(_as_glob, self._find_all(_QUOTED_NAME, source))
            filters[path] = {glob for glob in globs if "*" in glob and glob.strip("*?.")}
        return filters

    @cached_property
    def _names_in_paths(self) -> set[str]:
        names: set[bytes] = set()
        for source in self._sources.values():
            if self._has_any(_LOCATING, source):
                names.update(self._find_all(_QUOTED_NAME, source))
        return {name.decode() for name in names}

    @cached_property
    def _folders_of_sources(self) -> set[str]:
        return {posixpath.dirname(path) for path in self._sources}

    @cached_property
    def _makes_suffixes(self) -> bool:
        return any(word in text for text in self._locating.values() for word in _MAKES_SUFFIX)

    @cached_property
    def _whole_files(self) -> set[str]:
        """The modules whose whole `__file__` is used: by path if they use it, or else by name."""
        found: set[str] = set()
        for path, source in self._locating.items():
            for line in source.splitlines():
                if b"__file__" in line:
                    owners = _FILE_OF_MODULE.findall(_FOR_FOLDER.sub(b"", line))
                    found.update(owner.decode() or path for owner in owners)
        return found

    # --- Paths that leave the package's folder

    def returning_by_name(self, tops: Iterable[str]) -> list[str]:
        """The files that may climb out of their package, and go on into one of the wheel's own."""
        in_path = _path_through(tops, [_AS_FIRST_PART, *_AS_LATER_PART])
        found = []
        for path, source in self._locating.items():
            climbs_back = self._find_all(_CLIMBS, source) and self._find_all(in_path, source)
            if climbs_back or self._find_all(_NAME_OF_FOLDER, source):
                found.append(path)
        return found

    def leaving(self) -> list[str]:
        """The files that may climb out of their package, and go on into another distribution's."""
        model = self._build.model
        tops = {folder.partition("/")[0].partition("*")[0] for folder in model.vendors_folders}
        tops.update(name.replace("-", "_") for name in requirements_of(model).installed_names)
        in_path = _path_through(tops, [*_AS_LATER_PART, _AS_FIRST_OF_TUPLE])
        as_first_part = _path_through(tops, [_AS_FIRST_PART])
        found = []
        for path, source in self._locating.items():
            if not self._find_all(_CLIMBS, source):
                continue
            # importlib.metadata takes such a text, and finds the distribution wherever it is.
            starts_path = as_first_part.search(source) and b"locate_file" not in source
            if starts_path or self._find_all(in_path, source):
                found.append(path)
        return found

    def runs_at_import(self, paths: Iterable[str]) -> bool:
        imports = self._build.model.code.imports
        return any(imports.runs_at_import(self._build.files[path].member) for path in paths)

    def has_strings(self, names: Iterable[str]) -> bool:
        """Whether one file has each of these project names as a string."""
        spellings = (re.escape(name).replace(r"\-", "[-_.]") for name in names)
        patterns = [re.compile(f"[\"']{spelling}[\"']".encode()) for spelling in spellings]
        return any(all(p.search(text) for p in patterns) for text in self._sources.values())


def _as_glob(text: bytes) -> str:
    """Such as "lib*.so" for "lib{name}.so", and "*.py" for ".py"."""
    glob = _FORMAT_FIELD.sub("*", text.decode())
    return f"*{glob}" if glob.startswith(".") else glob


def _matches_any(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _path_through(tops: Iterable[str], forms: Iterable[bytes]) -> re.Pattern[bytes]:
    """Matches code that has one of these folders in a path, in one of these forms."""
    names = b"|".join(re.escape(top.encode()) for top in sorted(tops) if top)
    return re.compile(b"|".join(forms).replace(b"TOP", b"(%s)" % (names or b"(?!)")))
