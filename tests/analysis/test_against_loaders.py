"""The model beside the real loaders of glibc, musl and Wine, on generated wheels.

WHEELKIT_TEST_GRAPHS sets how many to try on each.
"""

import os
from collections import Counter
from pathlib import Path

import pytest

import wheelkit
from tests.analysis.graphs import HOST, build, generate, imports
from tests.support.repairing import assert_repair_is_not_advised
from tests.support.targets import LINUX, MUSL, WINDOWS

GRAPHS = int(os.environ.get("WHEELKIT_TEST_GRAPHS", 24))


def checked(wheel):
    return wheelkit.check(wheel, private_index=True).wheels[0]


@pytest.mark.on_host(LINUX)
@pytest.mark.parametrize("platform", [LINUX, MUSL, WINDOWS], ids=str)
def test_check_and_repair_agree_with_the_loader(wheels, platform):
    seen = Counter()
    for seed in range(GRAPHS):
        graph, folder = generate(platform, seed), wheels.folder()
        stock = build(platform, graph, folder)
        report, works = checked(stock), imports(platform, graph, stock)
        assert (report.exit_code == 0) == works, (seed, graph, report.findings)

        (repair,) = wheelkit.repair(stock, folder / "out", add_path=folder / HOST).wheels
        seen[works, bool(repair.output)] += 1
        if repair.output is None:
            # All that repair cannot do here is to choose between two copies.
            assert not works, (seed, graph, repair.findings)
            assert len({each.stem for each in graph.files}) < len(graph.files), (seed, graph)
            continue
        report = checked(repair.output)
        assert report.exit_code == 0, (seed, graph, report.findings)
        assert_repair_is_not_advised(report)
        if repair.actions:
            assert imports(platform, graph, Path(repair.output)), (seed, graph)
        else:
            assert works, (seed, graph)
    # Wheels that work, and wheels that repair cures, must both be common.
    assert min(seen[True, True], seen[False, True]) >= GRAPHS // 8, seen
