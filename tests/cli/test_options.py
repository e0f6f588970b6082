"""From the words of a command to its settings, and on to the command that is printed next."""

import shlex
from pathlib import Path

import pytest

from tests.support import fakes
from tests.support.cli import wheelkit
from tests.support.compilers import extension
from tests.support.targets import LINUX
from wheelkit.cli.arguments import given
from wheelkit.cli.next_repair import repair_options
from wheelkit.cli.parser import parse
from wheelkit.config import load_settings
from wheelkit.config.by_command import ALL_OPTIONS, options_of
from wheelkit.config.check_options import CheckOptions
from wheelkit.config.declaration import key_of, specs_of
from wheelkit.core.errors import UsageError
from wheelkit.core.results import Finding, WheelReport

WHEEL = "pkg-1.0-cp310-abi3-win_amd64.whl"
SWITCHES = [name for name, spec in ALL_OPTIONS.items() if spec.is_switch and spec.config_key]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def configure(text):
    Path("pyproject.toml").write_text(text, encoding="utf-8")


def settings_of(command, *words):
    arguments = parse([command, *words, WHEEL])
    return load_settings(given(arguments, options_of(command)), arguments.config)


def next_words(words, remedy=()):
    arguments = parse(["repair", *words, WHEEL])
    finding = Finding("still-fails", "warning", None, "", "", remedy=remedy)
    report = WheelReport(WHEEL, findings=(finding,))
    return [*repair_options(arguments, arguments.config, report), *remedy]


@pytest.mark.parametrize("name", SWITCHES)
def test_the_opposite_of_a_switch_undoes_the_config(name):
    key = key_of(name)
    opposite = f"--{key[3:]}" if key.startswith("no-") else f"--no-{key}"
    is_of_check = name in specs_of(CheckOptions)
    table = "tool.wheelkit.check" if is_of_check else "tool.wheelkit"
    configure(f"[{table}]\n{key} = true")

    def value_with(*words):
        settings = settings_of(ALL_OPTIONS[name].commands[-1], *words)
        return getattr(settings.check if is_of_check else settings.options_for("linux"), name)

    assert value_with() is True
    assert value_with(opposite) is False
    assert value_with(opposite, f"--{key}") is True


@pytest.mark.parametrize("words", [[], ["--run-code", "pass"], ["--run-extra", "cuda"]])
def test_no_run_turns_off_everything_that_would_run(words):
    configure('[tool.wheelkit.check]\nrun = true\nrun-code = "1"\nrun-extra = "gpu"')
    assert settings_of("check", *words).check.run
    assert settings_of("check", *words, "--no-run").check == CheckOptions()


@pytest.mark.parametrize(
    "typed",
    [
        "--no-strip --no-run --forgive-preloads --strict --ignore debug-symbols:pkg/*",
        "--run-code 'import pkg; pkg.f(\"a b\")' --run-extra cuda --python py --run-timeout 9",
        "--exclude '' --lib-sdir=-libs --max-size 1.5MB --provided-by a=b -z 0 --with-mangle",
    ],
)
def test_the_next_command_has_the_users_options(typed):
    configure('[tool.wheelkit]\nstrip = true\nexclude = ["a"]\ncheck.run = true')
    words = shlex.split(typed)
    assert settings_of("repair", *next_words(words)) == settings_of("repair", *words)


def test_code_of_several_lines_is_printed_on_one(capsys):
    words = next_words(["--run-code", "for word in 'aé':\n\tprint(word == 'é')"])
    assert all(word.isprintable() for word in words)
    exec(settings_of("repair", *words).check.run_code, {})
    assert capsys.readouterr().out.split() == ["False", "True"]


def test_a_remedy_overrides_the_switch_that_the_user_gave():
    words = next_words(["--no-forgive-preloads"], ("--forgive-preloads",))
    assert not settings_of("repair", *words).options_for("windows").no_forgive_preloads


@pytest.mark.parametrize(("words", "earlier"), [([], "acme"), (["--lazy", "own"], "own")])
def test_a_remedy_adds_to_the_list_that_was_in_effect(words, earlier):
    configure('[tool.wheelkit]\nlazy = ["other"]\nwindows.lazy = ["acme"]')
    settings = settings_of("repair", *next_words(words, ("--lazy", "cublas")))
    assert settings.options_for("windows").lazy == (earlier, "cublas")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("check --require-arch arm64", "arm64 is a CPU.* --require-archs\\."),
        ("build --require-archs x86_64,sm_80", "sm_80 is a GPU.* --require-arch\\."),
    ],
)
def test_a_cpu_is_not_taken_for_a_gpu(words, expected):
    with pytest.raises(UsageError, match=expected):
        settings_of(*words.split())


def test_a_flag_of_another_command_is_named_as_such(capsys):
    with pytest.raises(SystemExit):
        parse(["repair", WHEEL, "--require-arch", "sm_80"])
    assert "--require-arch is an option of build and check" in capsys.readouterr().err


def test_check_judges_a_library_that_is_named_lazy(tmp_path):
    acme = fakes.fake(LINUX, "acme", "EXPORT int acme_call(void) { return 0; }")
    source = "IMPORT int acme_call(void); EXPORT int run(void) { return acme_call(); }"
    wheel = fakes.package(tmp_path, LINUX, extension(LINUX, source, links=[acme]))
    configure('[tool.wheelkit]\nlazy = ["libacme.so.*"]')

    def check(*words, cwd=None):
        return wheelkit("check", wheel, "--format", "json", *words, cwd=cwd).json

    assert check("--lazy", "libacme.so.*") == check(cwd=tmp_path) != check()
