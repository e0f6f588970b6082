"""Splitting and skimming agree with Python's own parser, and no file ends in a traceback."""

import argparse
import ast
import contextlib
import random
import shutil
import tarfile
import textwrap
from pathlib import Path

import pytest

from tests.support.wheels import build_wheel
from wheelkit.archive import open_wheel
from wheelkit.pysource.facts import PythonFacts
from wheelkit.pysource.file import PythonFile
from wheelkit.pysource.patching import patched_at_start
from wheelkit.pysource.sources import Installed
from wheelkit.pysource.statements import Code
from wheelkit.pysource.words import WordIndex, WordPositions, distinct_words

REAL_MODULES = [argparse, contextlib, tarfile, textwrap]
ODD_LAYOUT = (
    "@deco(a,\n)\ndef f(a={1: 2},\nb=lambda: 0):  # ( '\n\tx = '''\nnot code (\n''' \\\n'\\\\'\n"
    '# comment\n\tif (n := 1): y = \'a\\\nb\'\n\tfor é in x[1:]:\n\t\tz = "#\\""\n'
    "\fclass C: pass\nmatch = 1\nmatch match:\n    case 1:\n        w = f'{x:\"^9}'\n"
)


def source_of(module):
    return Path(module.__file__).read_text(encoding="utf-8")


def simple_lines(block):
    """The first line of each statement without a block, at any depth."""
    lines = set()
    for statement in block:
        if statement.keyword:
            lines |= simple_lines(statement.body())
        elif not statement.is_decorator:
            lines.add(statement.line)
    return lines


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text", [ODD_LAYOUT, *map(source_of, REAL_MODULES)], ids=lambda text: str(len(text))
)
def test_statements_start_where_python_says(text, newline):
    expected = {
        node.lineno
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.stmt) and not {"body", "cases"} & set(node._fields)
    }
    assert simple_lines(Code(text.replace("\n", newline)).top_level) == expected


@pytest.mark.parametrize("module", [contextlib, shutil], ids=lambda module: module.__name__)
def test_a_skim_finds_the_calls_and_handlers_that_a_walk_finds(module):
    def file():
        return PythonFile("m.py", source_of(module).encode(), "m", "/site/m.py", {})

    def summary(sites):
        return {
            (site.event.line, site.event.handlers, site.event.is_certain)
            for site in sites
            if site.function and not site.event.caller
        }

    skimmed = file()
    walked = file()
    count = 0
    for name in sorted(walked.functions.names):
        calls = summary(walked.calls_of(name))
        assert summary(skimmed.quick_calls_of(name)) == calls, name
        count += len(calls)
    assert count > 20


def test_words_are_found_alike_before_and_after_the_tables_are_built():
    count = 500
    files = {str(number): f"w{number} w{number + 1}x shared".encode() for number in range(count)}
    index = WordIndex(list(files), lambda name: distinct_words(files[name]))
    text = " ".join(f"w{number} xw{number}" for number in range(count))
    positions = WordPositions(lambda: text)
    for number in range(count):
        assert index.numbers_with(b" w%d " % number) == [number]
        assert list(positions.of(f"w{number}")) == [f" {text}".index(f" w{number} ")]
    assert index.numbers_with(b" shared ") == list(range(count))


SOUND = b'''\
# coding: utf-8
"""Docstring."""
from __future__ import annotations
import ctypes, os, sys
from importlib import import_module as load
HERE = os.path.dirname(__file__)
@decorate(1)
def preload(name, *rest, mode=0):
    if not os.path.exists(f"{HERE}/{name!r:>{mode}}"):
        raise OSError("no %s" % name)
    with suppress(OSError), lock:
        return ctypes.CDLL(name + ".so", ctypes.RTLD_GLOBAL)
class Backend(Base):
    def __init__(self):
        from . import ext
    def __getattr__(self, name): return load("." + name, __package__)
if sys.platform == "win32" or not TYPE_CHECKING:
    os.add_dll_directory(HERE); os.environ["PATH"] += ";" + HERE
    for name in [n for n in ("libcuda", "libcublas") if n]: preload(name)
match sys.argv:
    case [first, *_]: Backend()
'''
PIECES = [
    *(bytes([byte]) for byte in b"()[]{}'\"\\#:;@=.,* \t\n\r\f\0\xe9"),
    *(b"'''", b'"""', b'f"{', b"\\\n", b"\xef\xbb\xbf", "é\ue100\ue000".encode(), b"\\ud800"),
    *(b"def ", b"class ", b"try:", b"except ", b"else:", b"lambda ", b"async ", b"import "),
    *(b"type T[A] = int\n", b"\ndef g[T](a): CDLL(a)\n", b" as x", b"preload", b"ext"),
]
EXTREMES = [
    b"if " + b"not " * 900 + b"os.name == 'nt': from . import ext",
    b"CDLL('a'" + b".replace('a', 'a')" * 2000 + b")",
    b"x = " + b"1 + " * 5000 + b"CDLL(x)",
    b"(" * 5000 + b"import ext",
    b"if x: " * 500 + b"from . import ext",
    b"".join(b" " * depth + b"def f():\n" for depth in range(200)) + b" " * 200 + b"import ext",
    b"".join(b"def f%d(): return f%d()\n" % (n, n + 1) for n in range(500)) + b"CDLL(f0())",
    b"x = " + b"9" * 5000 + b"; CDLL(path.parents[True])",
]


def damaged(seed):
    chance = random.Random(seed)
    source = bytearray(SOUND)
    for _ in range(chance.randint(1, 6)):
        position = chance.randrange(len(source))
        source[position : position + chance.choice([0, 0, 1, 9])] = chance.choice(PIECES)
    return bytes(source)


def ask_everything(folder, source):
    """Returns whether anything was found, so that the caller can tell that the file was read."""
    files = {"pkg/__init__.py": source, "pkg/ext.abi3.so": b""}
    with open_wheel(build_wheel(folder, "py3-none-any", files)) as wheel:
        facts = PythonFacts(wheel, {}, (), Installed(lambda member: f"/site/{member}", {}))
        facts.survival.of_import("pkg/ext.abi3.so")
        facts.survivor_of_opening("/site/pkg/libcuda.so")
        facts.imports.may_precede("pkg/ext.abi3.so", in_order=True)
        facts.dll_folders("pkg/__init__.py")
        facts.texts_known_to("pkg/__init__.py")
        for site, _ in facts.openings():
            facts.failing.fails_import(site)
        # This is how the start of a file is said to be unreadable.
        with contextlib.suppress(ValueError):
            patched_at_start(source, "pass")
        return bool(facts.openings())


def test_no_damaged_file_ends_in_a_traceback(tmp_path):
    read = [ask_everything(tmp_path / str(seed), damaged(seed)) for seed in range(300)]
    assert sum(read) > 150


@pytest.mark.parametrize("source", EXTREMES, ids=lambda source: ascii(source[:16]))
def test_no_extreme_file_ends_in_a_traceback(tmp_path, source):
    assert ask_everything(tmp_path, b"CDLL('first')\n" + source)


@pytest.mark.parametrize("encoding", [b"hex", b"utf-7", b"idna", b"unicode_escape", b"unknown"])
def test_no_declared_encoding_ends_in_a_traceback(tmp_path, encoding):
    assert ask_everything(tmp_path, SOUND.replace(b"utf-8", encoding))
