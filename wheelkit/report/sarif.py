"""Findings as a SARIF 2.1.0 log."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wheelkit.core.results import Finding, Report, WheelReport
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
    used = sorted(
        {each.rule for wheel in report.wheels for each in (*wheel.findings, *wheel.waived)}
    )
    rules = [_rule(RULES[rule]) if rule in RULES else {"id": rule} for rule in used]
    results: list[Json] = []
    for wheel in report.wheels:
        results += (_result(wheel, finding, used) for finding in wheel.findings)
        results += (
            _result(wheel, finding, used) | {"suppressions": [{"kind": "external"}]}
            for finding in wheel.waived
        )
    run = {
        "tool": {"driver": {"name": "wheelkit", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": report.exit_code < 2, "exitCode": report.exit_code}
        ],
        "artifacts": list({_uri(wheel): _artifact(wheel) for wheel in report.wheels}.values()),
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
    path = Path(wheel.output or wheel.path)
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def _artifact(wheel: WheelReport) -> Json:
    properties: Json = {"executed": bool(wheel.execution and wheel.execution.executed)}
    if wheel.execution:
        facts = execution_facts(wheel.execution)
        properties["execution"] = [printable(f"{label}: {value}") for label, value in facts]
    return {"location": {"uri": _uri(wheel)}, "roles": ["analysisTarget"], "properties": properties}


def _result(wheel: WheelReport, finding: Finding, rules: list[str]) -> Json:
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
    return {
        "ruleId": finding.rule,
        "ruleIndex": rules.index(finding.rule),
        "level": finding.severity,
        "message": {
            "text": _message(" ".join(filter(None, [finding.message, chain, finding.fix])))
        },
        "locations": [location],
        "partialFingerprints": {"wheelkit/v1": hashlib.sha256(identity.encode()).hexdigest()},
        "properties": {"chain": [printable(step) for step in finding.chain]},
    }


def _message(text: str) -> str:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)).replace("{", "{{").replace("}", "}}")
