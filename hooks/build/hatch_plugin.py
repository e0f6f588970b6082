"""Compiles the hook whenever wheelkit's own wheel is built or installed for editing."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileHooks(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for script in "build_hook.py", "build_audit.py":
            subprocess.run([sys.executable, Path(self.root, "hooks", "build", script)], check=True)
