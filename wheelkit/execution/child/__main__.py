"""Carries out the plan that the one argument names, under observation."""

from __future__ import annotations

import json
import os
import sys
import traceback
from types import ModuleType
from typing import Any

from . import system
from .demands import DemandWatch
from .imports import ImportWatch
from .journal import Journal, describe_frames
from .search_path import hide_path_folders

_MOST_CAUSES = 8


def run_code(path: str) -> None:
    with open(path, encoding="utf-8") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = path
    sys.argv = [path]
    exec(code, module.__dict__)


def describe_exception(error: BaseException) -> dict[str, object]:
    try:
        message = str(error)
    except Exception:
        message = ""
    path = error.path if isinstance(error, ImportError) else None
    return {
        "type": type(error).__name__,
        "message": message,
        "module_file": None if path is None else str(path),
        "stack": describe_frames(traceback.walk_tb(error.__traceback__)),
    }


def with_causes(error: BaseException) -> list[BaseException]:
    """Also those hidden by `from None`: a package's own message often covers the loader's."""
    errors = [error]
    while len(errors) < _MOST_CAUSES:
        cause = errors[-1].__cause__ or errors[-1].__context__
        if cause is None:
            break
        errors.append(cause)
    return errors


def installed_modules(site: str) -> list[str]:
    """Those that are imported by now, without the standard library's."""
    tops = {name.partition(".")[0] for name in os.listdir(site)}
    names = (str(name) for name, module in list(sys.modules.items()) if module is not None)
    return [name for name in names if name.partition(".")[0] in tops]


def prepare_process(plan: dict[str, Any]) -> None:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    if sys.platform == "win32":
        if plan["shown"] is None:
            hide_path_folders(plan["library_globs"])
        for folder in plan["shown"] or ():
            os.add_dll_directory(folder)
            os.environ["PATH"] += os.pathsep + folder
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", "")
    if plan["under_wine"]:
        # platform.machine() crashes Wine 8 through this module, and does without it.
        sys.modules["_wmi"] = None  # type: ignore[assignment]
    system.prepare_to_die(open(plan["stacks"], "wb"), plan["timeout"])  # noqa: SIM115


def main() -> int:
    with open(sys.argv[1], encoding="utf-8") as file:
        plan = json.load(file)
    prepare_process(plan)
    journal = Journal(plan["journal"])
    site = os.path.dirname(os.path.dirname(__file__))
    imports = ImportWatch(journal, plan["own_packages"])
    demands = DemandWatch(
        journal, imports, site, plan["library_globs"], plan["distributions"], plan["top_folders"]
    )
    imports.install()
    demands.install()
    journal.write("started", site=site, prefix=sys.prefix)
    status = 0
    try:
        if plan["code"]:
            run_code(plan["code"])
        for package in plan["imports"]:
            __import__(package)
    except BaseException as error:
        errors = with_causes(error)
        module, import_error = imports.failed or (None, None)
        importing = module if any(each is import_error for each in errors) else None
        is_clean_exit = isinstance(error, SystemExit) and error.code in (0, None)
        if error is import_error or not is_clean_exit:
            status = 1
            journal.write(
                "raised",
                errors=list(map(describe_exception, errors)),
                importing=importing,
                last_opened=demands.last_opened,
                findable=system.findable(demands.added_folders),
            )
    journal.write("loaded", files=system.loaded_files())
    journal.write("modules", names=installed_modules(site))
    journal.write("finished", status=status)
    return status


if __name__ == "__main__":
    sys.exit(main())
