"""A pytest plugin that keeps each rule's sample in the manual true.

A sample is a finding that some test gets from wheelkit. That test fails if the finding changes.
`scripts/test --record-samples` then writes the new text, for the tests that it runs.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.support.cache import CACHE
from tests.support.processes import Outcome
from tests.support.targets import HOST, LINUX
from wheelkit.core.release_results import Release
from wheelkit.core.results import WheelReport
from wheelkit.rules.registry import RULES, SAMPLES_FILE, Sample, samples

# These tests make their findings up, or quote the manual.
_NOT_A_SOURCE = ("tests/report/", "tests/released/", "tests/shipping/", "tests/action/")
_PRINTED = re.compile(
    r"^(?P<severity>error|warning|note)\[(?P<rule>[\w-]+)\]: (?P<message>.*)\n"
    r"(?:  (?!fix: ).*\n)*(?:  fix: (?P<fix>.*)\n)?",
    re.MULTILINE,
)
_SCRATCH_FOLDER = re.compile(r"(?:[A-Z]:)?/\S*?/pytest-\d+/(?:popen-gw\d+/)?[^/\s]+")
_FOLDERS_OF_THIS_MACHINE = (str(CACHE), sys.base_prefix, sys.prefix)
# The findings of these tests are about files that were spoiled at random.
_ODD_TESTS = re.compile("damage|traceback|against_installers|random|seeded|propert")
# Hashes, sizes, versions, folders and an installer's commands depend on the machine.
_VARYING = re.compile(r"(?<=Run )`(?!wheelkit)[^`]*`|(?<!\S)/\S+|[0-9a-f]{8,}|\d+(?:[.,]\d+)*")
_PROPERTY = "rule samples"

_seen_in_this_test: set[Sample] = set()
# A file's tests share fixtures, so a finding may have been made during an earlier test.
_seen_in_this_process: set[tuple[str, ...]] = set()
_candidates: list[Sample] = []
_passed_tests: set[str] = set()


def pytest_addoption(parser):
    parser.addoption(
        "--record-samples", action="store_true", help="rewrite wheelkit/rules/samples.json"
    )


def pytest_configure():
    for record in (WheelReport, Release):
        _after_each_new(record, _see_findings)
    _after_each_new(Outcome, _see_printed_findings)


def _after_each_new(record, see):
    initialise = record.__init__

    def initialise_and_see(self, *arguments, **keywords):
        initialise(self, *arguments, **keywords)
        see(self)

    record.__init__ = initialise_and_see


def _see_findings(report):
    for finding in report.findings:
        _see(finding.rule, finding.severity, finding.message, finding.fix)


def _see_printed_findings(outcome):
    if "wheelkit" in outcome.command[:3] and "--explain" not in outcome.command:
        for match in _PRINTED.finditer(outcome.stdout + outcome.stderr):
            _see(match["rule"], match["severity"], match["message"], match["fix"] or "")


def _see(rule, severity, message, fix):
    sample = Sample(rule, severity, _neutral(message), _neutral(fix), test="")
    _seen_in_this_test.add(sample)
    _seen_in_this_process.add(_essence(sample))


def _neutral(text):
    """Takes this machine's folders out of a text, also where Wine has spelled them."""
    text = _SCRATCH_FOLDER.sub("/project", text.replace("Z:\\", "/").replace("\\", "/"))
    for folder in _FOLDERS_OF_THIS_MACHINE:
        text = text.replace(folder, "/opt")
    return text


def _essence(sample):
    return sample.rule, _VARYING.sub("", sample.message), _VARYING.sub("", sample.fix)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        result = yield
        if item.config.getoption("record_samples"):
            seen = [sample._replace(test=item.nodeid) for sample in _seen_in_this_test]
            item.user_properties.append((_PROPERTY, json.dumps(seen)))
        else:
            _require_samples_of(item.nodeid)
        return result
    finally:
        _seen_in_this_test.clear()


def _require_samples_of(test):
    # The samples were recorded on x86-64 Linux, and name its files.
    for sample in samples().values():
        if HOST is LINUX and sample.test == test and _essence(sample) not in _seen_in_this_process:
            pytest.fail(
                f"This test no longer gives the manual's sample of {sample.rule}. Run it with"
                " --record-samples, and then run `python -m scripts.reference`."
            )


def pytest_runtest_logreport(report):
    if report.when == "call" and report.passed and not report.nodeid.startswith(_NOT_A_SOURCE):
        _passed_tests.add(report.nodeid)
        recorded = dict(report.user_properties).get(_PROPERTY, "[]")
        _candidates.extend(Sample(*fields) for fields in json.loads(recorded))


def pytest_sessionfinish(session):
    is_worker = hasattr(session.config, "workerinput")
    if is_worker or not session.config.getoption("record_samples"):
        return
    recorded = {}
    for rule in RULES:
        if sample := _choose(rule):
            recorded[rule] = {
                key: value for key, value in sample._asdict().items() if key != "rule"
            }
    SAMPLES_FILE.write_text(json.dumps(recorded, indent=2) + "\n", encoding="utf-8", newline="\n")


def _choose(rule):
    """A sample stays with its test. To choose another test, change `test` in the file."""
    old = samples().get(rule)
    if old and old.test not in _passed_tests:
        return old
    candidates = []
    for sample in _candidates:
        if sample.rule == rule and str(Path.home()) not in sample.message + sample.fix:
            candidates.append(sample)
    of_same_test = [sample for sample in candidates if old and sample.test == old.test]
    times_seen = Counter(map(_essence, candidates))

    def rank(sample):
        return _flaws(sample), -times_seen[_essence(sample)], len(sample.message), sample

    return min(of_same_test or candidates, key=rank, default=None)


def _flaws(sample):
    """Says in which ways a sample shows its rule badly, with the worst way first."""
    text = sample.message + sample.fix
    is_odd = not (text.isascii() and text.isprintable()) or len(text) > 450
    is_odd |= re.search(r"xxxx|<b>", text) is not None
    is_milder = sample.severity != RULES[sample.rule].severity
    names_a_folder = re.search(r"(?<![\w.$])/\w+/", text) is not None
    is_from_odd_test = _ODD_TESTS.search(sample.test) is not None
    return is_odd, is_from_odd_test, is_milder, not sample.fix, names_a_folder
