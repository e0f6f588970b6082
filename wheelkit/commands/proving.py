"""`--run`: executes a wheel, and for a repair the wheel that came in too."""

import tokenize
from dataclasses import replace
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.archive import open_wheel
from wheelkit.commands.reading import read_model
from wheelkit.config import Settings
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import no_progress
from wheelkit.core.results import Execution, Finding, WheelReport
from wheelkit.host.search import Host, variable_folders
from wheelkit.rules import NOT_EXECUTED


class Prover:
    """Serves one batch. `is_checked` leaves the output's own failures to a check that follows."""

    def __init__(self, settings: Settings, options: CheckOptions, *, is_checked: bool) -> None:
        self._settings, self._options, self._is_checked = settings, options, is_checked
        self._snippet = _snippet(options)
        # By the output's name.
        self._runs: dict[str, tuple[Execution, list[Finding]]] = {}

    def run(self, model: LoadModel, scratch: Path) -> tuple[Execution, list[Finding]]:
        from wheelkit.execution import execute

        known = self._runs.get(model.wheel.path.name)
        return known or execute(model, self._snippet, self._options, scratch)[0]

    def compare(
        self, report: WheelReport, output: Path, scratch: Path, *, is_last: bool
    ) -> WheelReport:
        """The repair's report with what running the two wheels shows."""
        from wheelkit.execution import execute
        from wheelkit.execution.comparison import differences

        with open_wheel(Path(report.path)) as stock, open_wheel(output) as repaired:
            old, new = (
                read_model(each, self._settings, scratch, no_progress, verify=False)
                for each in (stock, repaired)
            )
            shown = _library_folders(new)
            after, before = (
                execute(each, self._snippet, self._options, scratch, compared=True, shown=shown)
                for each in (new, old)
            )
        execution, own = self._runs[output.name] = after[0]
        findings: list[Finding] = []
        settings = ("With the GPU libraries hidden", "With this machine's libraries")
        for (was, _), (now, causes), setting in zip(before, after, settings, strict=False):
            if was.executed and now.executed:
                findings += differences(was, now, causes, setting, self._snippet is not None)
        if not self._is_checked:
            # A host may run only some wheels of a batch, but `--run` must not pass by running none.
            ran_none = is_last and not any(each.executed for each, _ in self._runs.values())
            for each in own:
                if execution.executed and each.severity == "error":
                    each = replace(each, severity="warning")
                findings.append(
                    replace(each, severity="error")
                    if ran_none and each.rule == NOT_EXECUTED.id
                    else each
                )
        return replace(report, findings=(*report.findings, *findings), execution=execution)


def _library_folders(model: LoadModel) -> list[Path]:
    """Where this machine has the libraries that the wheel leaves outside, or that were bundled."""
    host = Host(model.platform, model.options, model.graph.nodes)
    named = list(map(Path, variable_folders("WHEELKIT_LIBRARY_PATH")))
    folders = [folder for folder in host.add_path if folder.is_dir()]
    outside = {k.name: k for k in model.graph.links if k.is_gpu and not k.provider}
    for name, link in outside.items():
        places = host.folders(name, (), link.library, model.requirements.cuda_major_for(link))
        folders += (copy.path.parent for copy in host.search(name, [*named, *places]).found)
    return list(dict.fromkeys(folders))


def _snippet(options: CheckOptions) -> str | None:
    if not (options.run and options.run_file):
        return options.run_code
    try:
        with tokenize.open(options.run_file) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UsageError(
            f"Cannot read {options.run_file}: {cause}.", "Pass a Python script to --run-file."
        ) from None
