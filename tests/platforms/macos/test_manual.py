"""The manual owns up to every difference from delocate that the parity run lets pass."""

from pathlib import Path

import tomli

ROOT = Path(__file__).parents[3]


def test_the_manual_states_every_reason():
    ledger = tomli.loads((ROOT / "tests/scale/delocate_parity/differences.toml").read_text("utf-8"))
    reasons = {each["why"] for each in ledger["difference"]}
    manual = (ROOT / "docs/macos.md").read_text("utf-8").lower()

    assert reasons
    assert [each for each in reasons if each not in manual] == []
