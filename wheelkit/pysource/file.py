"""One Python file, and the questions that can be asked of it alone.

Nothing is read until a question needs it, and then only once. There are two ways to read. A "walk"
evaluates every statement of a function or of the top level, and follows calls of the file's own
functions. A "skim" only notes the branches and handlers around each statement, after which the few
statements that have a certain word are evaluated alone. That is many times quicker, and enough to
tell who imports a module or calls a function.

A "scope" is a function, or None for the code that runs as the file is imported.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

from wheelkit.pysource.blocks import Skim
from wheelkit.pysource.context import Context
from wheelkit.pysource.events import Event, Handler
from wheelkit.pysource.functions import Function, Functions
from wheelkit.pysource.packages import lineage
from wheelkit.pysource.statements import Code, Statement, decode
from wheelkit.pysource.texts import FIRST_PARAMETER, Texts
from wheelkit.pysource.walk import Walk

Result = TypeVar("Result")

# A larger file counts as unread. docs/reference/limits.md states these limits.
LARGEST_FILE = 16 << 20
MOST_LINES = 250_000
# Following calls may walk this many times the file's size, and this many characters more.
_ALLOWANCE_FACTOR = 4
_EXTRA_ALLOWANCE = 1 << 17

# The template of an event with no branch and no handler around it.
_CERTAIN_CALL = Event("call", 0, (), is_certain=True)
_OPENS_CALL = re.compile(r"\s*\(")
_ONLY_SPACES = re.compile(r"\s*")
_TARGET = re.compile(r"(\w+) *=")
_ALIAS = re.compile(r"\s+as\s+(\w+)")


class Site(NamedTuple):
    """An event, such as an import or a call, and where it happens."""

    member: str
    event: Event
    # The function that it happens in, or None if it happens as the file is imported.
    function: Function | None = None

    @property
    def place(self) -> str:
        return f"line {self.event.line} of {self.member}"


class _Mention(NamedTuple):
    """A word in a statement."""

    position: int
    statement: Statement
    scope: Function | None


class _Events:
    """The events of a walk or of one statement, which can be looked up."""

    def __init__(self, events: list[Event]) -> None:
        self.all = events

    @cached_property
    def by_function(self) -> dict[str, list[Event]]:
        by_function = defaultdict(list)
        for event in self.all:
            by_function[event.name].append(event)
        return dict(by_function)

    @cached_property
    def by_module(self) -> dict[str, list[Event]]:
        by_module = defaultdict(list)
        for event in self.all:
            for name in _named_by(event):
                by_module[name].append(event)
        return dict(by_module)


class PythonFile:
    def __init__(
        self, member: str, source: bytes, module: str, location: str, markers: Mapping[str, str]
    ) -> None:
        """`location` is where the file is installed, and `markers` describe the platform."""
        self.member = member
        self.module = module
        self._markers = markers
        self.is_too_large = _is_too_large(source)
        text, self.encoding = ("", "ascii") if self.is_too_large else decode(source)
        self.length = len(text)
        self.code = Code(text)
        self.functions = Functions(self.code)
        is_package = location.endswith("/__init__.py")
        self._package = module if is_package else module.rpartition(".")[0]
        self._built_in_names: Mapping[str, Texts] = {
            "__file__": frozenset({location}),
            "__path__": frozenset({f"{location}/.."}),
            "__name__": frozenset({module}),
            "__package__": frozenset({self._package}),
        }
        self._globals = dict(self._built_in_names)
        # How many more characters may be walked in following calls.
        self._allowance = _ALLOWANCE_FACTOR * self.length + _EXTRA_ALLOWANCE
        self._walked: dict[Function | None, _Events] = {}
        self._skimmed: dict[Function | None, Skim] = {}
        self._evaluated: dict[Statement, _Events] = {}
        self._uses: dict[str, list[_Mention]] = {}
        # Every stage of a repair asks these again, and should not need the text for that.
        self._functions_with: dict[tuple[str, ...], list[Function]] = {}
        self._scopes_calling: dict[str, list[Function | None]] = {}
        self._worked_out: dict[object, object] = {}
        # The functions to which the walk of the top level cannot lead.
        self._unreached: set[Function] = set()

    @property
    def text(self) -> str:
        return self.code.text

    def set_aside(self, read_again: Callable[[], bytes]) -> None:
        """Frees the file's text, but nothing that has been worked out from it."""
        if not self.is_too_large:
            self.code.set_aside(lambda: decode(read_again())[0])

    # --- Words

    def functions_with(self, words: Iterable[str]) -> list[Function]:
        """The functions with any of the words outside comments and docstrings, in their order.

        A name that the file gives to one of the words counts too, as `load` after `load = CDLL`.
        """
        distinct = tuple(dict.fromkeys(words))
        if distinct not in self._functions_with:
            names = list(distinct)
            for word in distinct:
                names += self._other_names_of(word)
            self._functions_with[distinct] = self.functions.with_words(names)
        return self._functions_with[distinct]

    def _other_names_of(self, word: str) -> Iterator[str]:
        for position, statement, scope in self._uses_of(word):
            end = position + len(word)
            if alias := _ALIAS.match(self.text, end):
                yield alias[1]
            is_last = _ONLY_SPACES.fullmatch(self.text, end, statement.end) is not None
            if is_last and scope is None and (target := _TARGET.match(self.text, statement.start)):
                yield target[1]

    def uses(self, words: Iterable[str]) -> bool:
        """Whether any of the words may be in the code, and not only in comments and strings."""
        return self.is_too_large or any(self._uses_of(word) for word in words)

    def has_outside_prose(self, parts: Iterable[str]) -> bool:
        """Whether any of these texts is there, other than in comments and docstrings."""
        for part in parts:
            for found in re.finditer(re.escape(part), self.text):
                if not self.code.is_prose(found.start()):
                    return True
        return False

    def once(self, work_out: Callable[["PythonFile"], Result]) -> Result:
        """Returns `work_out(self)`, which is computed only once for all stages of a repair."""
        if work_out not in self._worked_out:
            self._worked_out[work_out] = work_out(self)
        return cast(Result, self._worked_out[work_out])

    def may_use_at_import(self, words: Iterable[str]) -> bool:
        """Whether a walk of the top level may come upon any of the words."""
        scopes = [use.scope for word in words for use in self._uses_of(word)]
        return self.is_too_large or self._may_reach(scopes)

    def _uses_of(self, word: str) -> list[_Mention]:
        """Where the code has the word, other than in decorators and after `def` or `class`."""
        if word not in self._uses:
            self._uses[word] = list(self._find_uses(word))
        return self._uses[word]

    def _find_uses(self, word: str) -> Iterator[_Mention]:
        for position in self.code.words.of(word):
            # This spares the many files that only define a method of that name.
            if self.text.endswith((" def ", "\ndef "), 0, position):
                continue
            if not self.code.is_code(position):
                continue
            around = self.code.statements_around(position)
            # A walk evaluates none of these lines.
            if not around or around[-1].keyword in ("def", "class") or around[-1].is_decorator:
                continue
            yield self._mention(position, around)

    def _mention(self, position: int, around: Sequence[Statement]) -> _Mention:
        functions = self.functions.among(around[:-1])
        return _Mention(position, around[-1], functions[-1] if functions else None)

    def _may_reach(self, scopes: Iterable[Function | None]) -> bool:
        """Whether any of the scopes is the top level, or a function that its walk may follow."""
        waiting = list(dict.fromkeys(scopes))
        seen: set[Function] = set()
        while waiting:
            function = waiting.pop()
            if function is None:
                return True
            if function in seen or function in self._unreached:
                continue
            seen.add(function)
            if function.is_worth_following and self.functions.followed_by(function.name):
                waiting += [use.scope for use in self._uses_of(function.name) if self._may_run(use)]
        self._unreached |= seen
        return False

    # --- Walks

    @property
    def at_import(self) -> list[Event]:
        """The events of importing the file, in the order in which they happen."""
        return self._walk(None).all

    def events_of(self, function: Function) -> list[Event]:
        """The events of the function when other code calls it.

        In their texts, each parameter is one character, counted from `FIRST_PARAMETER`.
        """
        return self._walk(function).all

    def calls_of(self, name: str) -> list[Site]:
        """The file's calls of any function with this name."""
        sites = []
        for scope in self._scopes_with(self._mentions_of_function(name), name):
            sites += self.calls_in(scope, name)
        return sites

    def calls_in(self, scope: Function | None, name: str) -> list[Site]:
        events = self._walk(scope).by_function.get(name, ())
        return [Site(self.member, event, scope) for event in events]

    def scopes_calling(self, name: str) -> list[Function | None]:
        """The scopes whose walk may find a call of the function. None of them is walked yet.

        Unlike in `calls_of`, a decorator does not count as a caller of the function below it.
        """
        if name not in self._scopes_calling:
            self._scopes_calling[name] = self._scopes_with(self._uses_of_function(name), name)
        return self._scopes_calling[name]

    def _scopes_with(self, mentions: list[_Mention], name: str) -> list[Function | None]:
        scopes: list[Function | None] = []
        if self._may_reach(mention.scope for mention in mentions if self._may_run(mention)):
            scopes.append(None)
        scopes += [mention.scope for mention in mentions if mention.scope]
        if not all(self._is_plain(mention, name) for mention in mentions):
            scopes += self._scopes_with_other_name(name)
        return list(dict.fromkeys(scopes))

    def _may_run(self, mention: _Mention) -> bool:
        """It is False at the top level under `if __name__ == "__main__":` and the like."""
        is_unindented = self.text.endswith("\n", 0, mention.statement.start)
        if mention.scope or is_unindented:
            return True
        skim = self._skim_of(None)
        return mention.statement in skim.contexts or not skim.is_complete

    def _mentions_of_function(self, name: str) -> list[_Mention]:
        """The statements that may call the function or pass it on, as a decorated `def` does."""
        mentions = self._uses_of_function(name)
        for function in self.functions.named(name):
            definition = function.statement
            if function.decorators:
                around = self.code.statements_around(definition.start)
                mentions.append(self._mention(definition.start, around))
        return mentions

    def _uses_of_function(self, name: str) -> list[_Mention]:
        return [use for use in self._uses_of(name) if not self._only_imports(use, name)]

    def _only_imports(self, mention: _Mention, name: str) -> bool:
        """Whether the statement imports the name, and gives it no other."""
        statement = mention.statement
        if not self.text.startswith(("import ", "from "), statement.start):
            return False
        has_more = self.code.skeleton.find(b";", statement.start, statement.end) >= 0
        return not has_more and not _ALIAS.match(self.text, mention.position + len(name))

    def _is_plain(self, mention: _Mention, name: str) -> bool:
        """Whether the statement calls or defines the function, so that no variable gets it."""
        is_called = _OPENS_CALL.match(self.text, mention.position + len(name))
        return bool(is_called) or mention.statement.keyword == "def"

    def _scopes_with_other_name(self, name: str) -> list[Function]:
        """The functions that may call the function under another name."""
        # A variable may hold one of the file's own functions, so any `try` may be around a call.
        words = ["try"] if self.functions.named(name) else []
        return self.functions_with([*words, *self._other_names_of(name)])

    def _walk(self, scope: Function | None) -> _Events:
        if scope not in self._walked:
            events = self._walk_function(scope) if scope else self._walk_top_level()
            self._walked[scope] = _Events(events)
        return self._walked[scope]

    def _walk_top_level(self) -> list[Event]:
        if self.is_too_large:
            why = f"the file has more than {LARGEST_FILE >> 20} MiB or {MOST_LINES:,} lines"
            return [Event("unread", 1, ("*",), handlers=((Handler(1),),), why_unread=why)]
        walk = self._new_walk(self._allowance)
        walk.walk_file(self.code.top_level, Context(self._globals, _CERTAIN_CALL))
        self._allowance = walk.allowance
        return walk.found

    def _walk_function(self, function: Function) -> list[Event]:
        self._walk(None)  # That walk gives the global names their values.
        placeholders = {
            name: frozenset({chr(FIRST_PARAMETER + number % 256)})
            for number, name in enumerate(function.parameters)
        }
        walk = self._new_walk(self._allowance)
        walk.walk_function(function, placeholders, Context(self._globals, _CERTAIN_CALL))
        self._allowance = walk.allowance
        return walk.found

    def _new_walk(self, allowance: int) -> Walk:
        return Walk(self.module, self._package, self._markers, self.functions, allowance)

    # --- Skims

    def imports_of(self, names: Sequence[str], word: str, *, in_functions: bool) -> Iterator[Site]:
        """The import statements that have the word and name one of these modules or packages.

        "unread WORD" names the code that has this word and could not be parsed.
        """
        by_statement = {use.statement: use for use in self._uses_of(word)}
        mentions = [use for use in by_statement.values() if self._has_import(use.statement)]
        for scope, events in self._skim(mentions, in_functions=in_functions):
            for name in names:
                for event in events.by_module.get(name, ()):
                    yield Site(self.member, event, scope)

    def _has_import(self, statement: Statement) -> bool:
        return self.text.find("import", statement.start, statement.head_end) >= 0

    def quick_calls_of(self, name: str) -> list[Site]:
        """Like `calls_of`, but the events may lack whatever takes the values of variables to know.

        Their handlers, their lines and `is_certain` are right. Their arguments, their marks and
        `follows_search` may be missing.
        """
        mentions = self._mentions_of_function(name)
        if not all(self._is_plain(mention, name) for mention in mentions):
            return self.calls_of(name)
        sites = []
        for scope, events in self._skim(mentions, in_functions=True):
            for event in events.by_function.get(name, ()):
                sites.append(Site(self.member, event, scope))
        return sites

    def _skim(
        self, mentions: list[_Mention], *, in_functions: bool
    ) -> Iterator[tuple[Function | None, _Events]]:
        """Yields the events of the mentions' statements, first those that happen at import."""
        scopes = {mention.statement: mention.scope for mention in mentions}
        # Only a walk can tell where the top level calls a function, and under which handlers.
        needs_walk = self.is_too_large or self._may_reach(filter(None, scopes.values()))
        walked: set[Function | None] = set()
        if needs_walk or None in self._walked:
            walked.add(None)
            yield None, self._walk(None)
        for statement, scope in sorted(scopes.items(), key=lambda item: item[1] is not None):
            if scope in walked or (scope and not in_functions):
                continue
            skim = self._skim_of(scope)
            if not skim.is_complete:
                walked.add(scope)
                yield scope, self._walk(scope)
            elif statement in skim.contexts:
                yield scope, self._evaluate(statement, skim.contexts[statement])

    def _skim_of(self, scope: Function | None) -> Skim:
        if scope not in self._skimmed:
            skim = Skim(self.module, self._markers)
            start = Context({}, _CERTAIN_CALL)
            if scope:
                skim.walk_block(scope.statement, start)
            else:
                skim.walk_file(self.code.top_level, start)
            self._skimmed[scope] = skim
        return self._skimmed[scope]

    def _evaluate(self, statement: Statement, context: Context) -> _Events:
        if statement not in self._evaluated:
            walk = self._new_walk(allowance=-1)
            walk.evaluate(statement, context._replace(names=dict(self._built_in_names)))
            self._evaluated[statement] = _Events(walk.found)
        return self._evaluated[statement]


def _is_too_large(source: bytes) -> bool:
    if len(source) <= MOST_LINES:
        return False
    lines = max(source.count(b"\n"), source.count(b"\r"))
    return len(source) > LARGEST_FILE or lines > MOST_LINES


def _named_by(event: Event) -> set[str]:
    """The modules and packages that an import statement names.

    For code that could not be parsed, it gives "unread WORD" for each of that code's words.
    """
    if event.kind == "unread":
        return {f"unread {word}" for word in event.texts}
    names: set[str] = set()
    is_import_statement = event.kind == "import" and not event.name
    if is_import_statement:
        for module in event.texts:
            names.update(lineage(module))
    return names
