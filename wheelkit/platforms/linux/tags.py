"""Whether a wheel's platform tags are true, and which to give it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from wheelkit.analysis import LoadModel, Node, Objection, Retag, Step, Write, cannot_load
from wheelkit.archive import with_tags
from wheelkit.archive.linux_tags import parse_tag
from wheelkit.core.errors import UsageError
from wheelkit.core.results import Action, Severity
from wheelkit.core.wording import listed
from wheelkit.formats.elf.records import ElfEdits
from wheelkit.inspection.fitness import foreign
from wheelkit.platforms.linux.audit import TagAudit, Violation, audit_tags
from wheelkit.platforms.linux.policy import FAMILIES, Policy, policies_for
from wheelkit.rules import EDIT_FORBIDDEN, TAG_KEPT, TAG_TOO_OLD

# The policies for armv7l do not cover it, and PyPI takes the tag as it is.
_OWN_TAG = "linux_armv6l"
_MOST_CLAUSES = 5
_EDITS = {
    "rename_needed": "the libraries' names",
    "add_needed": "the list of libraries",
    "remove_needed": "the link to libpython",
    "soname": "the soname",
    "run_path": "the run path",
    "clear_executable_stack": "the stack's permissions",
}


def requested_policy(model: LoadModel) -> Policy | None:
    plat, platform = model.options.plat, model.platform
    if (tag := parse_tag(plat or "")) is None:
        return None
    policies = policies_for(platform.system, platform.arch)
    fits = tag.family == FAMILIES[platform.system] and tag.arch in ("", platform.arch)
    for policy in policies:
        if fits and policy.libc_version == tag.libc_version:
            return policy
    cause = "has no policy" if fits else "is for another platform"
    raise UsageError(
        f"{model.wheel.path.name} is for {platform.system} on {platform.arch}, and {plat}"
        f" (from --plat or AUDITWHEEL_PLAT) {cause}.",
        f"The choices are {listed(['auto', *(policy.tag for policy in policies)], 20)}.",
    )


def promises(model: LoadModel, name: str) -> bool:
    policy = requested_policy(model)
    return policy is None or policy.allows_library(name)


def floor(model: LoadModel) -> tuple[int, ...] | None:
    """The oldest tag, or the newest glibc symbol if that is higher."""
    tags = filter(None, map(parse_tag, model.view.filename.platform_tags))
    floors = sorted(tag.libc_version for tag in tags)[:1]
    for link in model.graph.links:
        matches = (re.match(r"GLIBC_(\d+)\.(\d+)", version) for version in link.needed.versions)
        floors += ((int(match[1]), int(match[2])) for match in matches if match)
    return max(floors, default=None)


def admit(model: LoadModel) -> Step:
    """Without modules the files may be data, so only a new tag would be a false promise."""
    for node in model.graph.foreign if not model.graph.nodes and requested_policy(model) else ():
        # Firmware, or a program that the kernel may run whatever the system's libraries are for.
        if not node.is_module and (node.binary.needed or not node.binary.executable):
            yield foreign(model, node)


def too_old(model: LoadModel) -> Iterator[Objection]:
    audit = audit_tags(model.graph)
    reported: set[Violation] = set()
    for tag in model.view.filename.platform_tags:
        by_node: dict[Node, list[Violation]] = defaultdict(list)
        for violation in audit.violations(tag):
            link = violation.link
            # A library that users provide has no say in the tag, unless it is libc's kin.
            is_excluded = link and link.kind != "foundation" and model.choices.is_provided(link)
            if violation not in reported and not is_excluded:
                reported.add(violation)
                by_node[violation.node].append(violation)
        for node, violations in by_node.items():
            clauses = [str(each).removeprefix(f"{node.member} ") for each in violations]
            if len(clauses) > _MOST_CLAUSES + 1:
                clauses[_MOST_CLAUSES:] = [f"has {len(clauses) - _MOST_CLAUSES} more such needs"]
            cause = f"{node.member} asks more than {tag} promises: it {'; it '.join(clauses)}"
            fix, blocks = _fix(audit, violations), any(map(_is_certain, violations))
            found = cannot_load(TAG_TOO_OLD, node, cause, fix, violations[0].library)
            yield found if blocks else found._replace(severity="warning", blocks=False)


def _is_certain(violation: Violation) -> bool:
    """A version that a library in the wheel defines is there, whatever the policy says."""
    link = violation.link
    return violation.kind in ("version", "banned-symbol") and not (link and link.provider)


def _fix(audit: TagAudit, violations: Sequence[Violation]) -> str:
    if audit.oldest:
        return (
            f"The oldest tag that holds is {audit.oldest.tag}."
            " For an older one, build on an older system, such as a manylinux image."
        )
    if any(violation.kind == "isa" for violation in violations):
        return "No tag holds. Build for baseline x86-64, or repair with --disable-isa-ext-check."
    return "No tag holds. Build in a manylinux or musllinux image, or repair with --no-update-tags."


def retag(model: LoadModel) -> Step:
    options, wheel, old = model.options, model.wheel, model.view.filename.platform_tags
    for node in model.graph.nodes if options.patcher == "none" else ():
        if node.edits:
            changes = (
                text
                for field, text in _EDITS.items()
                if getattr(node.edits, field) != getattr(ElfEdits(), field)
            )
            message = f"--patcher none forbids changing {listed(changes)} of {node.member}."
            yield Objection(EDIT_FORBIDDEN, node, message, "Drop the option.")
    requested, audit = requested_policy(model), audit_tags(model.graph)
    if requested and audit.by_policy[requested]:
        yield from _not_met(audit, "error", requested.tag, audit.by_policy[requested])
        return

    holding = [tag for tag in old if parse_tag(tag) and not audit.violations(tag)]
    false = [tag for tag in old if parse_tag(tag) and tag not in holding]
    keeps_tags = options.no_update_tags or (options.plat or "").startswith("linux_")
    if keeps_tags or (not requested and (_OWN_TAG in old or len(holding) == len(old))):
        new = list(old)
    elif not requested and not (audit.by_policy and model.graph.nodes):
        arch = model.platform.arch
        cause = f"it holds no binary for {arch}" if audit.by_policy else f"no policy covers {arch}"
        fix = "Pass --plat to choose a tag." if audit.by_policy else ""
        yield Objection(TAG_KEPT, None, f"The wheel keeps its tag, as {cause}.", fix)
        return
    elif policies := _policies_to_claim(model, audit, requested):
        new = sorted({*holding, *(tag for each in policies for tag in (each.tag, *each.aliases))})
    else:
        newest, violations = list(audit.by_policy.items())[-1]
        yield from _not_met(audit, "error", newest.tag, violations)
        return
    if false:
        yield from _not_met(audit, "warning", false[0], audit.violations(false[0]))
    if set(new) != set(old):
        filename = wheel.filename.with_platforms(new)
        text, was = with_tags(wheel.wheel_file, filename), ".".join(wheel.filename.platform_tags)
        if wheel.filename.is_pure:
            text = re.sub(r"(?im)^(Root-Is-Purelib: *)true", r"\1false", text)
        yield from (Retag(filename), Write(f"{wheel.dist_info}/WHEEL", text.encode()))
        yield Action("tag", ".".join(new), f"was {was}")


def _policies_to_claim(model: LoadModel, audit: TagAudit, requested: Policy | None) -> list[Policy]:
    passing = [policy for policy, violations in audit.by_policy.items() if not violations]
    # musl's symbols have no versions, so nothing shows that an older musl would do.
    if model.platform.system == "musl":
        return [requested] if requested else passing[-1:]
    if requested is None:
        return passing[:1]
    # With no binary to audit, every policy passes.
    is_audited = bool(model.graph.nodes)
    return [requested, passing[0]] if is_audited and not model.options.only_plat else [requested]


def _not_met(
    audit: TagAudit, severity: Severity, tag: str, violations: Sequence[Violation]
) -> Step:
    fix = _fix(audit, violations)
    for each in violations:
        message = f"The wheel does not meet {tag}: {each}."
        yield Objection(TAG_TOO_OLD, each.node, message, fix, each.library, severity)
