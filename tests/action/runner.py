"""Runs a composite action as GitHub's runner does.

The rules are those of actions/runner, in src/: Runner.Worker/Handlers/CompositeActionHandler.cs
(steps, `env`, outputs even after a failure), ScriptHandler.cs and ScriptHandlerHelpers.cs (bash's
arguments, the working folder), Runner.Worker/FileCommandManager.cs (the output and summary files)
and Runner.Common/ActionCommand.cs (workflow commands). What action.yml does not use is refused.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import yaml

from tests.support.processes import run, tool

SUMMARY_LIMIT = 1024 * 1024
_STEP_KEYS = {"name", "id", "if", "shell", "env", "run", "uses", "with"}


@dataclass(frozen=True)
class Command:
    name: str
    properties: dict[str, str]
    data: str


@dataclass
class Result:
    status: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict[str, str] = field(default_factory=dict)
    commands: list[Command] = field(default_factory=list)
    # What the steps asked to add to the job's variables and PATH.
    job_changes: str = ""
    fetched_python: bool = False

    def messages(self, name: str) -> list[str]:
        return [command.data for command in self.commands if command.name == name]

    def __repr__(self) -> str:
        return f"exit status {self.status}\n{self.log[-8000:]}"


@dataclass(frozen=True)
class Job:
    action_path: Path
    temp: Path
    # What actions/setup-python would fetch.
    fetchable_python: Path

    def use_action(
        self, workspace: Path, inputs: Mapping[str, str], env: Mapping[str, str]
    ) -> Result:
        action = yaml.safe_load((self.action_path / "action.yml").read_text(encoding="utf-8"))
        assert action["runs"]["using"] == "composite"
        assert inputs.keys() <= action["inputs"].keys()
        context = {
            f"inputs.{name}": inputs.get(name, declared["default"])
            for name, declared in action["inputs"].items()
        }
        result = Result()
        for step in action["runs"]["steps"]:
            assert step.keys() <= _STEP_KEYS
            if result.status or ("if" in step and not _holds(step["if"], context)):
                continue
            if "uses" in step:
                outputs = self._set_up_python(step, result)
            else:
                outputs = self._run_script(step, context, workspace, env, result)
            context |= {f"steps.{step['id']}.outputs.{key}": outputs[key] for key in outputs}
        for name, declared in action["outputs"].items():
            result.outputs[name] = _expand(declared["value"], context)
        return result

    def _set_up_python(self, step, result: Result) -> dict[str, str]:
        assert step["uses"].startswith("actions/setup-python@")
        result.fetched_python = True
        if step["with"].get("update-environment", True):
            result.job_changes += "PATH"
        return {"python-path": str(self.fetchable_python)}

    def _run_script(self, step, context, workspace, env, result: Result) -> dict[str, str]:
        assert step["shell"] == "bash"
        folder = Path(tempfile.mkdtemp(dir=self.temp))
        files = {name: folder / name for name in ("OUTPUT", "STEP_SUMMARY", "ENV", "PATH")}
        for file in files.values():
            file.touch()
        (folder / "step.sh").write_bytes(_expand(step["run"], context).encode())
        variables = {
            **env,
            **{name: _expand(value, context) for name, value in step.get("env", {}).items()},
            **{f"GITHUB_{name}": str(file) for name, file in files.items()},
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(self.action_path),
            "GITHUB_WORKSPACE": str(workspace),
            "RUNNER_TEMP": str(self.temp),
        }
        command = [bash(), "--noprofile", "--norc", "-e", "-o", "pipefail", folder / "step.sh"]
        outcome = run(command, env=variables, cwd=workspace)

        result.status = outcome.status
        result.log += outcome.stdout + outcome.stderr
        # The streams are read side by side, so stdout cannot be relied on to silence stderr.
        result.commands += parse_commands(outcome.stdout) + parse_commands(outcome.stderr)
        assert files["STEP_SUMMARY"].stat().st_size <= SUMMARY_LIMIT
        written = {name: file.read_text(encoding="utf-8") for name, file in files.items()}
        result.summary += written["STEP_SUMMARY"]
        result.job_changes += written["ENV"] + written["PATH"]
        return parse_outputs(written["OUTPUT"])


def bash() -> str:
    if sys.platform == "win32":
        # The `bash` in System32 starts WSL.
        return shutil.which("bash", path=Path(os.environ["PROGRAMFILES"], "Git/bin")) or tool(
            "bash"
        )
    return tool("bash")


def _holds(condition: str, context: Mapping[str, str]) -> bool:
    name, text = re.fullmatch(r"([\w.-]+) == '([^']*)'", condition).groups()
    return context.get(name, "").lower() == text.lower()


def _expand(text: str, context: Mapping[str, str]) -> str:
    def evaluate(match: re.Match[str]) -> str:
        names = [name.strip() for name in match[1].split("||")]
        assert all(name in context or re.fullmatch(r"steps\.[\w.-]+", name) for name in names)
        return next(filter(None, map(context.get, names)), "")

    return re.sub(r"\$\{\{(.*?)\}\}", evaluate, text)


def parse_outputs(text: str) -> dict[str, str]:
    outputs = {}
    lines = iter(text.split("\n"))
    for line in filter(None, lines):
        name, separator, rest = re.fullmatch(r"(.+?)(=|<<)(.*)", line).groups()
        outputs[name] = rest if separator == "=" else "\n".join(iter(lines.__next__, rest))
    return outputs


def parse_commands(log: str) -> list[Command]:
    """The commands that the runner would obey."""
    commands, resume_token = [], None
    for line in re.split(r"\r\n|\r|\n", log):
        current = re.match(r"\s*::([^ ]+?)(?: (.*?))?::(.*)", line)
        if not (match := current or re.search(r"##\[([^ \]]+) ?(.*?)\](.*)", line)):
            continue
        name, properties, data = match.groups("")
        if resume_token is not None:
            resume_token = None if name == resume_token else resume_token
        elif name == "stop-commands":
            resume_token = data
        else:
            pairs = (pair.partition("=") for pair in properties.split(",") if pair)
            commands.append(Command(name, {k: unquote(v) for k, _, v in pairs}, unquote(data)))
    assert resume_token is None, "later steps' commands would be ignored"
    return commands
