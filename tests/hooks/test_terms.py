"""NOTICE says that the hook holds no code but its own."""

import pytest

from hooks.build import build_hook


@pytest.mark.parametrize(
    "target", build_hook.TARGETS, ids=lambda each: f"{each.system}-{each.arch}"
)
def test_the_linker_gets_no_runtime_or_library_code(monkeypatch, tmp_path, target):
    commands = []
    monkeypatch.setattr(build_hook, "zig", lambda folder, *arguments: commands.append(arguments))
    (tmp_path / "own.o").touch()

    # Called directly, a linker adds nothing; a compiler driver would add start-up code and more.
    if target.system == "windows":
        output = build_hook.link_pe(target, tmp_path, ["own.o"], "tag", "entry")
        linker, others = "lld-link", {"kernel32.lib"}
        assert "-nodefaultlib" in commands[-1]
    else:
        output = build_hook.link_elf(target, tmp_path, ["own.o"], "tag")
        linker, others = "ld.lld", set(target.libraries)
        assert not any(word.startswith(("-l", "-L")) for word in commands[-1])

    assert commands[-1][0] == linker
    assert {word for word in commands[-1][1:] if word[0] != "-"} - {output} == {"own.o", *others}
    # The other inputs are made on the spot, from an empty file or a list of names.
    made_from = {"empty.o", "kernel32.def"}
    assert {command[-1] for command in commands[:-1] if made_from & set(command[:-1])} == others
