"""Findings as a SARIF 2.1.0 log."""

import hashlib
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wheelkit.core.results import Finding, Report, WheelReport
from wheelkit.formats import unhashed
from wheelkit.report.grid import by_file
from wheelkit.report.summary import execution_facts
from wheelkit.report.terminal import printable
from wheelkit.rules.registry import RULES, explanations
from wheelkit.rules.rule import Rule
from wheelkit.version import __version__

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

Json = dict[str, Any]


def sarif_log(report: Report) -> Json:
    # GitHub shows a suppressed result like any other, so waived findings are left out.
    files = by_file(report)
    used = sorted({each.rule for wheel in files for each in wheel.findings})
    rules = [_rule(RULES[rule]) if rule in RULES else {"id": rule} for rule in used]
    seen = Counter[str]()
    results = [_result(wheel, each, used, seen) for wheel in files for each in wheel.findings]
    run = {
        "tool": {"driver": {"name": "wheelkit", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": report.exit_code < 2, "exitCode": report.exit_code}
        ],
        "artifacts": list({_uri(wheel): _artifact(wheel) for wheel in files}.values()),
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Json:
    _, summary, text, link = explanations()[rule.id]
    explanation = f"{text}\n\nSee {link}."
    return {
        "id": rule.id,
        "shortDescription": {"text": _message(summary)},
        "fullDescription": {"text": _message(text.partition("\n")[0])},
        "help": {"text": explanation, "markdown": explanation},
        "defaultConfiguration": {"level": rule.severity},
    }


def _uri(wheel: WheelReport) -> str:
    """GitHub tells alerts apart by path, so it has no version, and is relative where it can be."""
    path = Path(wheel.output or wheel.path)
    if path.is_absolute():
        path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else Path(path.name)
    return quote(os.fsencode(_unversioned(wheel, path.as_posix())))


def _unversioned(wheel: WheelReport, text: str) -> str:
    name = Path(wheel.output or wheel.path).name.removesuffix(".tar.gz").split("-")
    has_version = len(name) > 4 or (wheel.path.endswith(".tar.gz") and len(name) == 2)
    return unhashed(text.replace(f"-{name[1]}", "") if has_version else text)


def _artifact(wheel: WheelReport) -> Json:
    properties: Json = {"executed": bool(wheel.execution and wheel.execution.executed)}
    if wheel.execution:
        facts = execution_facts(wheel.execution)
        properties["execution"] = [printable(f"{label}: {value}") for label, value in facts]
    return {"location": {"uri": _uri(wheel)}, "roles": ["analysisTarget"], "properties": properties}


def _result(wheel: WheelReport, finding: Finding, rules: list[str], seen: Counter[str]) -> Json:
    # GitHub wants a region, though an archive has no lines.
    physical = {"artifactLocation": {"uri": _uri(wheel)}, "region": {"startLine": 1}}
    location: Json = {"physicalLocation": physical}
    if finding.file:
        location["logicalLocations"] = [
            {"fullyQualifiedName": printable(finding.file), "kind": "module"}
        ]
    chain = f"Chain: {' -> '.join(finding.chain)}." if len(finding.chain) > 2 else ""
    # Without the version, so that a finding stays the same one from release to release.
    name = Path(wheel.output or wheel.path).name.split("-")
    identity = repr(
        (name[0], name[-3:], finding.rule, finding.file, finding.chain or finding.message)
    )
    subject = finding.chain[-1] if len(finding.chain) > 1 else re.sub(r"\d+", "", finding.message)
    parts = (_uri(wheel), finding.rule, finding.file or "", subject)
    digest = hashlib.sha256(
        ascii([_unversioned(wheel, each) for each in parts]).encode()
    ).hexdigest()[:16]
    seen[digest] += 1
    return {
        "ruleId": finding.rule,
        "ruleIndex": rules.index(finding.rule),
        "level": finding.severity,
        "message": {
            "text": _message(" ".join(filter(None, [finding.message, chain, finding.fix])))
        },
        "locations": [location],
        "partialFingerprints": {
            "primaryLocationLineHash": f"{digest}:{seen[digest]}",
            "wheelkit/v1": hashlib.sha256(identity.encode()).hexdigest(),
        },
        "properties": {"chain": [printable(step) for step in finding.chain]},
    }


def _message(text: str) -> str:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)).replace("{", "{{").replace("}", "}}")
