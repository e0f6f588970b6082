"""The tags and markers that wheelkit derives for a Python are those that it would give itself."""

import json
from pathlib import Path

import packaging
import pytest

from tests.support.interpreters import python_for
from tests.support.targets import HOST, LINUX
from wheelkit.host.pythons.interpreter import Interpreter
from wheelkit.host.pythons.launcher import DIRECT

ASK_PACKAGING = """
import json, sys
sys.dont_write_bytecode = True
sys.path.append({site!r})
from packaging import markers, tags
print(json.dumps([list(map(str, tags.sys_tags())), markers.default_environment()]))
"""


@pytest.mark.on_host(LINUX)
@pytest.mark.parametrize("build", ["3.13", "free-threaded"])
def test_tags_and_markers_agree_with_packaging_in_that_python(build):
    python = python_for(HOST, build)
    site = str(Path(packaging.__file__).parents[1])
    (answer,) = python.run(ASK_PACKAGING.format(site=site), hide_gpu_libraries=False).lines
    tags, markers = json.loads(answer)

    interpreter = Interpreter.probe(python.executable, DIRECT, folder=None, timeout=60)

    assert interpreter.wheel_tags == set(tags)
    assert interpreter.markers == markers
