"""What counts as a replacement for a module that does not import."""

import pytest

from wheelkit.pysource.imports import parse_imports

TRIED = "from ._gpu import call"


@pytest.mark.parametrize(
    ("before", "tried", "handler", "kind"),
    [
        ("", TRIED, "def call(x): return x", "replaces"),
        ("", TRIED, "from ._cpu import call", "replaces"),
        ("", TRIED, "warn('slow'); HAS = False; call = lambda x: x", "replaces"),
        ("", TRIED, "call = numpy.add", "replaces"),
        ("", "from ._gpu import *", "from ._cpu import *", "replaces"),
        ("", "from . import _gpu as backend", "from . import _cpu as backend", "replaces"),
        (
            "",
            "b = import_module('._gpu', __name__)",
            "b = import_module('._cpu', __name__)",
            "replaces",
        ),
        ("def call(x): return x", TRIED, "pass", "replaces"),
        ("def slow(x): return x", TRIED, "call = slow", "replaces"),
        ("", TRIED, "call = None", "sets a flag"),
        ("", TRIED, "HAS_GPU = False", "sets a flag"),
        ("HAS = False", f"{TRIED}; HAS = True", "pass", "sets a flag"),
        ("", TRIED, "def call(*a): raise RuntimeError('no GPU')", "defines a stub"),
        ("", TRIED, "def call(*a): 'Nothing.'", "defines a stub"),
        (
            "",
            TRIED,
            "class call:\n  def __init__(self): raise OSError\n  def f(s): return 1",
            "defines a stub",
        ),
        ("def no(*a): raise OSError", TRIED, "call = no", "defines a stub"),
        (
            "def no(n):\n def f(): raise OSError\n return f",
            TRIED,
            "call = no('call')",
            "defines a stub",
        ),
        ("", TRIED, "call = MagicMock()", "defines a stub"),
        ("", TRIED, "raise RuntimeError('install CUDA')", "raises"),
        ("", TRIED, "sys.exit(1)", "raises"),
        ("", TRIED, "from _gpu import call", "retries"),
        ("", TRIED, f"preload(); {TRIED}", "retries"),
        ("", "from . import _gpu", "import _gpu", "retries"),
        ("", TRIED, "warn('no GPU')", "goes on"),
        ("", TRIED, "def other(x): return x", "goes on"),
        ("info = read()", f"{TRIED}; info = call()", "print('none')", "goes on"),
    ],
)
def test_handlers(before, tried, handler, kind):
    source = f"{before}\ntry:\n {tried}\nexcept ImportError:\n {handler}\n"
    imports = parse_imports(source.encode(), ["pkg"], lambda statement, name: None)
    assert next(each for each in imports if each.module == "pkg._gpu").guard.kind == kind


def test_a_try_does_not_guard_a_function_that_it_defines():
    source = b"try:\n def f():\n  import ext\nexcept ImportError:\n pass"
    assert not parse_imports(source, ["pkg"], lambda *_: None)[0].optional
