"""A wheel that is tagged `any`, and holds each platform's libraries for ctypes."""

from tests.support import fakes
from tests.support.compilers import library
from tests.support.targets import PYTHON_TARGETS
from tests.support.wheels import read_members

OPENS = """\
import ctypes, os
c = ctypes.CDLL(os.path.join(__path__[0], "core.dll" if os.name == "nt" else "libcore.so.1"))
"""


def test_each_platforms_libraries_become_lazy_and_the_tag_stays(
    build_machine, wheels, target, python
):
    cores = [
        library(each, each.library_name("core"), fakes.CUBLAS_CALLER, links=[fakes.cublas(each)])
        for each in PYTHON_TARGETS
    ]
    result = build_machine.repair(wheels.package("py3-none-any", *cores, init=OPENS))
    assert result.tags == "any"
    assert python.run(fakes.RUN, result.site).lines == [fakes.NO_CUBLAS]
    installed = fakes.found_in(fakes.cublas(target))
    assert python.run(fakes.RUN, result.site, env=installed).lines == ["100"]


def test_a_wheel_without_gpu_links_is_only_copied(build_machine, wheels, target):
    stock = wheels.package("py3-none-any", library(target, target.library_name("core"), ""))
    assert build_machine.repair(stock).members == read_members(stock)
