"""The same change gives the same content on every host and with either codec."""

import sys
from pathlib import Path

import pytest

import wheelkit
from tests.archive.crafting import FILENAME, Entry, checked_contents, saved, wheel_bytes
from tests.archive.test_splicing import CONTENT, NAME, STREAM
from tests.support.processes import run
from tests.support.published import published_site

ROOT = Path(wheelkit.__file__).parent.parent
REPAIR = f"""
from pathlib import Path
from wheelkit.archive import Written, open_wheel, write_wheel
from wheelkit.archive.deflate.codec import zlib
from wheelkit.core.splice import Splice

with open_wheel(Path({FILENAME!r})) as wheel:
    file = wheel.unpack(Path("scratch"), lambda name, head: True)[{NAME!r}]
    splices = (Splice.overwrite(32, b"edit"), Splice.insert(2_000_000, b"more"))
    changes = {{{NAME!r}: Written(file, splices), "pkg/copy.so": Written(file)}}
    output = write_wheel(wheel, changes, Path(folder), wheel.filename)
with open_wheel(output) as wheel:
    write_wheel(wheel, {{}}, Path(folder), wheel.filename)
print(zlib.__name__)
"""
WITHOUT_ZLIB_NG = "import sys; sys.modules['zlib_ng'] = sys.modules['deflate'] = None\n"


@pytest.fixture
def folder(tmp_path):
    return saved(tmp_path, wheel_bytes(Entry(NAME, CONTENT, stream=STREAM))).parent


def repair_here(folder, name, prelude=""):
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r}); folder = {name!r}\n{prelude}{REPAIR}"
    return run([sys.executable, "-"], cwd=folder, stdin=code).succeeded().stdout.strip()


def test_pythons_zlib_gives_the_same_content(folder):
    assert repair_here(folder, "fast") == "zlib_ng.zlib_ng"
    assert repair_here(folder, "plain", WITHOUT_ZLIB_NG) == "zlib"
    fast, plain = (checked_contents(folder / name / FILENAME) for name in ("fast", "plain"))
    assert fast == plain


def test_other_hosts_give_the_same_content(folder, python):
    repair_here(folder, "here")
    packaging = published_site("packaging", python.target)
    python.run(f"folder = 'there'\n{REPAIR}", ROOT, packaging, cwd=folder).succeeded()
    here, there = (checked_contents(folder / name / FILENAME) for name in ("here", "there"))
    assert here == there
