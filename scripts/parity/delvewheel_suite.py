"""Run delvewheel's tests on Linux, with each import in a Windows Python under Wine."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from subprocess import CompletedProcess
from types import ModuleType, SimpleNamespace

import pytest

from scripts.parity import windows
from scripts.parity.commands import Commands
from scripts.parity.recorder import Recorder

# What the suite recognises delvewheel's work by, and what stands for that in wheelkit's.
_SPELLINGS = {
    "_delvewheel_patch_": "_wheelkit_add_dll_folders",
    r"[^-]+-[0-9a-f]{32}\.dll": r"[^-]+-[0-9a-f]{16}\.dll",
}


class DelvewheelSuite:
    files = ("run_tests.py",)
    helpers = ("namespace_helper",)

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.literals: Mapping[str, str] = _SPELLINGS if recorder.ours else {}
        self._site = Path("../site").resolve()
        self._version = "3.12"
        self._sys = SimpleNamespace(executable="python", platform="win32")

    def adapt(self, module: ModuleType) -> None:
        vars(module).update(subprocess=Commands(self._command), sys=self._sys)

    def claim(self, item: pytest.Function) -> str:
        return item.nodeid.partition("::")[2]

    def begin(self, item: pytest.Item) -> None:
        self._version = "3.9" if "Python39" in item.nodeid else "3.12"
        self._sys.platform = "linux" if "LinuxTestCase" in item.nodeid else "win32"
        # Cases write wheels of one name, so an earlier one could pass for a missing one.
        for folder in (*Path().glob("wheelhouse*"), self._site):
            shutil.rmtree(folder, ignore_errors=True)

    def _command(self, words: list[str], env: Mapping[str, str] | None) -> CompletedProcess[str]:
        if words[0] == "delvewheel":
            return self._tool(words[1:], os.environ if env is None else env)
        if words[1] == "-c":
            outcome = windows.run(self._version, words[2], self._site)
            return CompletedProcess(words, outcome.status, outcome.stdout, outcome.stderr)
        shutil.rmtree(self._site, ignore_errors=True)
        if words[3] == "install":
            windows.install(Path(words[-1]), self._site)
        return CompletedProcess(words, 0, "", "")

    def _tool(self, words: list[str], env: Mapping[str, str]) -> CompletedProcess[str]:
        if not self.recorder.ours:
            words = [word.replace(";", os.pathsep) for word in words]
        elif "--test" in words:
            # It steers delvewheel's editor down rare paths, and is no option for users.
            at = words.index("--test")
            words = words[:at] + words[at + 2 :]
        path = f"{windows.system_folder()}{os.pathsep}{env['PATH']}"
        return self.recorder.run(words, {**env, "PATH": path})
