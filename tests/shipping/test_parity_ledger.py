"""What makes `python -m scripts.parity` fail, without the cost of running the suites."""

import pytest

from scripts.parity.ledger import Ledger
from scripts.parity.results import Call, Result

WRITES = Result([Call(True, ["a.whl"], ["liba"], "")])
REFUSES = Result([Call(False, [], [], "why")])
CASE = "test_a[x]"


@pytest.mark.parametrize(
    ("theirs", "ours", "listed", "fault"),
    [
        (WRITES, WRITES, [], ""),
        (WRITES, REFUSES, [("test_a[*]", "refuses")], ""),
        (WRITES, REFUSES, [], "not listed: refuses"),
        (WRITES, Result([Call(True, ["b.whl"], ["liba"], "")]), [], "not listed: wheels"),
        (WRITES, Result([Call(True, ["a.whl"], [], "")]), [], "not listed: libraries"),
        (WRITES, Result(REFUSES.calls, {"line 3": ""}), [(CASE, "refuses")], "not listed: line 3"),
        (WRITES, WRITES, [(CASE, "refuses")], "does not differ"),
        (WRITES, WRITES, [("test_gone", "refuses")], "names no case"),
        (Result([], {"line 3": ""}), Result([], {"line 3": ""}), [], "the peer itself"),
    ],
)
def test_only_the_listed_differences_pass(theirs, ours, listed, fault):
    ledger = Ledger(dict.fromkeys(listed, "a reason"), {})
    faults = list(ledger.faults({CASE: theirs}, {CASE: ours}, whole=True))
    assert [fault in each for each in faults] == [True] * bool(fault)
