"""Chooses a Linux wheel's platform tags."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from wheelkit.archive import with_tags
from wheelkit.catalog.policy import Policy, parse_tag, policies_for
from wheelkit.core.errors import UsageError
from wheelkit.core.results import Action, Finding, Severity
from wheelkit.core.wording import listed
from wheelkit.graph.contents import read_binary
from wheelkit.graph.model import Node
from wheelkit.graph.tags import TagAudit, Violation, audit_tags
from wheelkit.repair.draft import Draft

# The policies for armv7l do not cover it, and PyPI takes the tag as it is.
_OWN_TAG = "linux_armv6l"


def requested_policy(draft: Draft) -> Policy | None:
    plat, platform = draft.options.plat, draft.platform
    tag = parse_tag(plat or "")
    if tag is None or platform.format != "elf":
        return None
    policies = policies_for(platform.system, platform.arch)
    fits = tag.system == platform.system and tag.arch in ("", platform.arch)
    for policy in policies:
        if fits and policy.libc_version == tag.libc_version:
            return policy
    cause = "has no policy" if fits else "is for another platform"
    raise UsageError(
        f"{draft.wheel.path.name} is for {platform.system} on {platform.arch}, and {plat}"
        f" (from --plat or AUDITWHEEL_PLAT) {cause}.",
        f"The choices are {listed(['auto', *(policy.tag for policy in policies)], 20)}.",
    )


def plan_tags(draft: Draft) -> None:
    options, old = draft.options, draft.wheel.filename.platform_tags
    requested = requested_policy(draft)
    audit = _audit(draft)
    if requested and audit.by_policy[requested]:
        _report(draft, audit, "error", requested.tag, audit.by_policy[requested])
        return
    holding = [tag for tag in old if parse_tag(tag) and not audit.violations(tag)]
    false = [tag for tag in old if parse_tag(tag) and tag not in holding]
    keeps_tags = options.no_update_tags or (options.plat or "").startswith("linux_")
    if keeps_tags or (not requested and (_OWN_TAG in old or len(holding) == len(old))):
        new = list(old)
    elif not requested and not (audit.by_policy and draft.graph.nodes):
        _report_untagged(draft, audit)
        return
    elif policies := _policies_to_claim(draft, audit, requested):
        new = sorted({*holding, *(tag for each in policies for tag in (each.tag, *each.aliases))})
    else:
        newest, violations = list(audit.by_policy.items())[-1]
        _report(draft, audit, "error", newest.tag, violations)
        return
    if false:
        _report(draft, audit, "warning", false[0], audit.violations(false[0]))
    if set(new) != set(old):
        draft.filename = draft.filename.with_platforms(new)
        member = f"{draft.wheel.dist_info}/WHEEL"
        text = with_tags(draft.wheel.wheel_file, draft.filename)
        was = "any" if draft.wheel.path.name.endswith("-any.whl") else ".".join(old)
        if was == "any":
            text = re.sub(r"(?im)^(Root-Is-Purelib: *)true", r"\1false", text)
        draft.write(member, text.encode())
        draft.actions.append(Action("tag", ".".join(new), f"was {was}"))


def _audit(draft: Draft) -> TagAudit:
    """The hook that is being added has needs of its own."""
    hooks = [
        Node(path.name, f"{draft.libs_folder}/{path.name}", path, binary)
        for path in {placed.spec.hook.path for placed in draft.proxies}
        if (binary := read_binary(path.name, path))
    ]
    graph = replace(draft.graph, runtime=(*draft.graph.runtime, *hooks))
    return audit_tags(graph, check_isa=not draft.options.disable_isa_ext_check)


def _policies_to_claim(draft: Draft, audit: TagAudit, requested: Policy | None) -> list[Policy]:
    passing = [policy for policy, violations in audit.by_policy.items() if not violations]
    # musl's symbols have no versions, so nothing shows that an older musl would do.
    if draft.platform.system == "musl":
        return [requested] if requested else passing[-1:]
    if requested is None:
        return passing[:1]
    # With no binary to audit, every policy passes.
    is_audited = bool(draft.graph.nodes)
    return [requested, passing[0]] if is_audited and not draft.options.only_plat else [requested]


def _report(
    draft: Draft, audit: TagAudit, severity: Severity, tag: str, violations: Sequence[Violation]
) -> None:
    if audit.oldest:
        fix = f"The oldest tag that holds is {audit.oldest.tag}."
        fix += " For an older one, build on an older system, such as a manylinux image."
    elif any(violation.kind == "isa" for violation in violations):
        fix = "No tag holds. Build for baseline x86-64, or pass --disable-isa-ext-check."
    else:
        fix = "No tag holds. Build in a manylinux or musllinux image, or pass --no-update-tags."
    draft.findings += (
        Finding(
            "tag-not-met",
            severity,
            violation.node.member,
            f"The wheel does not meet {tag}: {violation}.",
            fix,
            violation.chain,
        )
        for violation in violations
    )


def _report_untagged(draft: Draft, audit: TagAudit) -> None:
    arch = draft.platform.arch
    cause = f"it holds no binary for {arch}" if audit.by_policy else f"no policy covers {arch}"
    fix = "Pass --plat to choose a tag." if audit.by_policy else ""
    draft.report("tag-kept", "warning", None, f"The wheel keeps its tag, as {cause}.", fix)
