"""Which folders the wheel's own Python code has added by the time a DLL is looked for."""

import re
from collections.abc import Iterable
from typing import Literal

from wheelkit.analysis import Link, LoadModel, Node, Objection
from wheelkit.analysis.grading import earlier
from wheelkit.analysis.loader import Process
from wheelkit.pysource.dll_folders import CALLS, Added
from wheelkit.pysource.facts import PythonFacts

# Toolkits have such folders too, so the name alone says little.
_COMMON_NAME = re.compile(r"\*.*(\*|/(bin|lib|libs|dlls|x64|x86|x86_64|arm64))")


def process(code: PythonFacts, entry: Node, opened: Node) -> Process:
    packages = () if entry.binary.executable else code.packages.enclosing(entry.member)
    added = [each.folder for each in added_before(code, entry, packages) if not each.on_path]
    return Process([opened.folder], added)


def added_before(code: PythonFacts, entry: Node, packages: Iterable[str]) -> list[Added]:
    """What these packages are sure to have added when the entry is opened."""
    module, added = code.packages.module_name(entry.member), []
    for package in packages:
        if own := [each for each in code.dll_folders(package) if each.line]:
            events = code.file(package).at_import
            lines = (e.top_line for e in events if e.kind == "import" and module in e.texts)
            imported_at = min(filter(None, lines), default=own[-1].line)
            added += [each for each in own if each.line <= imported_at]
    return added


def may_add(model: LoadModel, folder: str, entry: Node | None) -> Literal["", "perhaps", "surely"]:
    """Whether code other than what `process` knows of adds the folder."""
    enclosing = model.code.packages.enclosing(entry.member) if entry else []
    # Python's own loads ignore PATH. A plugin's host does not.
    uses_path = entry is not None and not (entry.is_module or entry in model.imported)
    verdict: Literal["", "perhaps"] = ""
    for member in () if entry and entry.binary.executable else model.code.having(CALLS):
        for each in model.code.dll_folders(member):
            # `process` has this one, unless it comes too late.
            is_known = member in enclosing and each.line and each.folder == folder.lower()
            if each.may_be(folder) and (uses_path if each.on_path else not is_known):
                if _runs_first(model, member, entry) and not _COMMON_NAME.fullmatch(each.folder):
                    return "surely"
                verdict = "perhaps"
    return verdict


def _runs_first(model: LoadModel, member: str, entry: Node | None) -> bool:
    code, name = model.code, model.code.packages.module_name(member)
    if entry is None or not entry.is_module or member.endswith(".pth"):
        return True
    at_start = any(name.rpartition(".")[2].encode() in text for _, text in code.files((".pth",)))
    return at_start or name in code.imports.may_precede(entry.member, in_order=False)


def unfound(model: LoadModel, link: Link, objection: Objection) -> Objection | None:
    assert link.provider is not None
    copies = model.graph.named(link.provider.name)
    verdicts = [max(may_add(model, c.folder, entry) for c in copies) for entry in objection.entries]
    if set(verdicts) == {"surely"}:
        return None
    if all(verdicts):
        return objection.doubted("The package's Python code may add its folder to the search.")
    # With no run path, subpackages commonly count on a module of a parent package, unless the
    # order of imports shows otherwise.
    name = model.code.packages.module_name
    if not all(name(entry.member) in earlier(model, entry) for entry in objection.entries):
        return objection
    for module in (each for copy in copies for each in model.finders(copy) if each.is_module):
        if (
            link.importer.folder.startswith(f"{module.folder}/")
            and module.folder != model.platform.site
        ):
            return objection.doubted(f"It works only if {module.member} is imported first.")
    return objection
