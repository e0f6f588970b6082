"""The patch runs before any statement of the file, and changes nothing else about it."""

import ast

import pytest

from wheelkit.pysource.patching import patch_text, patched_at_start

PATCH = patch_text(["../pkg.libs"], extend_path=True)
PREAMBLES = [
    b"",
    b"#!/usr/bin/env python\n# A licence.\n\n",
    b"'Doc.'\n",
    b"'Doc.'  # why\n\x0c\n",
    b"r'''Doc\n\ndef f():\n    pass\n'''\n",
    b'("Doc "\n "in parts.")\n',
    b'"Doc" \\\n "."\n',
    b"from __future__ import annotations\n",
    b"from \\\n __future__ import (division,\n # why\n annotations)\n",
    b"'Doc.'; from __future__ import annotations;\n",
    b"'Doc.'; ",
    "'''Caf\xe9 \u2028'''; ".encode(),
    b"\xef\xbb\xbf",
    b"\xef\xbb\xbf'Doc.'\n",
    b"#!python\n# -*- coding: latin-1 -*-\n'Caf\xe9'\n",
    "# coding: shift_jis\n'\u8868'\n".encode("shift_jis"),
]
BODIES = [b"", b"x = 1", b"from os import sep\n", b"'a'.join('bc')\n", b"f'{1}'\n", b"(1, 2)\n"]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"], ids=repr)
def test_patch_follows_the_preamble(newline):
    patch = [ast.dump(statement) for statement in ast.parse(PATCH).body]
    for preamble in PREAMBLES:
        for body in BODIES:
            start, source = (text.replace(b"\n", newline) for text in (preamble, preamble + body))
            patched = patched_at_start(source, PATCH)
            before, after = (ast.parse(text.replace(newline, b"\n")) for text in (source, patched))
            compile(after, "__init__.py", "exec")
            expected = [ast.dump(statement) for statement in before.body]
            position = len(ast.parse(start.replace(newline, b"\n")).body)
            expected[position:position] = patch
            assert [ast.dump(statement) for statement in after.body] == expected, source
            assert patched.startswith(start), source
            assert patched.endswith(source[len(start) :]), source
            if newline in source:
                assert not set(patched.replace(newline, b"")) & set(b"\r\n"), source


def test_syntax_from_a_later_python_is_left_unread():
    source = b'"""Doc."""\nlazy import x\ntype $ = t"{"nested"}" ?? 1\n'
    assert patched_at_start(source, "PATCH\n") == source.replace(b"lazy", b"PATCH\n\nlazy")
