"""The options of the `wheelkit repair` that is printed as the next step, before its remedy."""

import argparse
from pathlib import Path

from wheelkit.archive import WheelName
from wheelkit.cli.arguments import given
from wheelkit.config import Options, load_settings
from wheelkit.config.by_command import options_of
from wheelkit.config.declaration import arguments_for, flag_of, specs_of
from wheelkit.config.options import as_arguments
from wheelkit.core.results import WheelReport
from wheelkit.report.terminal import printable


def repair_options(
    arguments: argparse.Namespace, config: Path | None, wheel: WheelReport
) -> list[str]:
    """Returns the words that give another repair of the wheel the options of this command."""
    options = given(arguments, options_of("repair"))
    code = options.get("run_code", "")
    if printable(code) != code:
        # The command is printed on one line, so the line breaks of the code have to be escaped.
        options["run_code"] = f"exec({code!a})"

    words = [f"--wheel-dir={arguments.wheel_dir}"]
    for name, value in options.items():
        words += arguments_for(name, value)
    words += _lists_of_config(options, config, wheel)
    if config:
        words.append(f"--config={config}")
    return words


def _lists_of_config(
    options: dict[str, object], config: Path | None, wheel: WheelReport
) -> list[str]:
    """Spells out those of the config's lists that a remedy adds to.

    An option replaces the config's key. So with `lazy = ["acme"]` in the config, the remedy
    `--lazy cublas` has to follow `--lazy acme`.
    """
    names = [name for name in _lists_in_remedies(wheel) if name not in options]
    file = Path(wheel.kept or wheel.output or wheel.path)
    if not names or file.suffix != ".whl":
        return []
    # The platforms take long to import, and `-h` does not need them.
    from wheelkit.platforms import platform_for

    platform = platform_for(WheelName.parse(file.name))
    in_effect = load_settings(options, config).options_for(platform.name)
    lists = {name: getattr(in_effect, name) for name in names}
    return list(as_arguments(Options(**lists)))


def _lists_in_remedies(wheel: WheelReport) -> list[str]:
    """Returns the names of the options that repeat, and that the next command may add."""
    added: set[str] = set()
    for finding in wheel.findings:
        added.update(finding.remedy or ())
    repeating = [name for name, spec in specs_of(Options).items() if spec.kind.repeats]
    return [name for name in repeating if flag_of(name) in added]
