"""No damage to a wheel's files may end in a traceback."""

import random

import pytest

import wheelkit
from tests.support import fakes
from tests.support.small_wheels import BOTH, dep, dep_user
from tests.support.wheels import read_members
from wheelkit.report.render import DOCUMENT_FORMATS, render

ROUNDS = 120
METADATA = (
    "Requires-Dist: torch>=2; python_version > '3.9' and sys_platform != 'darwin'",
    "Project-URL: Home, https://example.org",
    "Author-email: A <a@example.org>",
    "Classifier: Typing :: Typed",
)


@pytest.mark.parametrize("platform", BOTH, ids=str)
def test_changed_bytes_give_findings(wheels, platform):
    binaries = fakes.cublas_caller(platform), dep_user(platform, name="other"), dep(platform)
    lazy = wheels.repaired(wheels.package(platform, *binaries, init="from . import ext"))
    members = {name: data for name, data in read_members(lazy).items() if "RECORD" not in name}
    chance, rules = random.Random(1), set()

    for _ in range(ROUNDS):
        name = chance.choice([name for name in members if ".dist-info" not in name])
        content = bytearray(members[name])
        for _ in range(chance.choice([1, 4, 16])):
            # Headers and tables come first.
            offset = chance.randrange(min(len(content), chance.choice([700, 2500, 1 << 20])))
            content[offset] = chance.choice([0, 1, 0x80, 0xFF, chance.randrange(256)])
        metadata = list("\n".join(METADATA))
        metadata[chance.randrange(len(metadata))] = chance.choice("\n:;[('@, \0é")
        wheel = wheels.of(platform, members | {name: bytes(content)}, "".join(metadata))

        report = wheelkit.check(wheel)

        for format in DOCUMENT_FORMATS:
            render(report, format).encode()
        rules |= {finding.rule for finding in report.wheels[0].findings}
    assert {"damaged-binary", "damaged-proxy", "invalid-metadata"} <= rules
