"""Which imports a binary's constructors and destructors reach."""

import pytest

from tests.support.compilers import library
from tests.support.targets import LINUX, LINUX_ARM, WINDOWS
from wheelkit.core.binary import StartupCalls
from wheelkit.formats import toolkit

NAMES = {"early", "twice", "late", "on_request"}
SOURCE = """
IMPORT int early(void), twice(int), late(void), on_request(void);
__attribute__((noinline)) static int helper(void) { return early() + 1; }
void on_load(void) { say_number(helper() + twice(1) + twice(2) + twice(3)); }
void on_unload(void) { say_number(late()); }
EXPORT int run(void) { return on_request() + 1; }
"""


@pytest.mark.parametrize("platform", [LINUX, LINUX_ARM, WINDOWS], ids=str)
def test_direct_calls_are_followed_and_no_others(platform):
    exports = (f"EXPORT int {name}() {{ return 0; }}" for name in sorted(NAMES))
    gpu = library(platform, platform.library_name("gpu"), *exports)
    user = library(platform, platform.library_name("user"), SOURCE, links=[gpu])
    read = toolkit(platform.pick(elf="elf", pe="pe")).startup_calls

    calls = read(user, StartupCalls())
    # One entry point serves a DLL for both.
    expected = platform.pick(
        elf=[{"early", "twice"}, {"late"}], pe=[{"early", "twice", "late"}, set()]
    )
    assert [names & NAMES for names in calls] == expected
    assert "on_request" in read(user, StartupCalls(frozenset({"run"}))).constructors
