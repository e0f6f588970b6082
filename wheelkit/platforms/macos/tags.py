"""Whether a wheel's tags are true of the oldest macOS that it runs on, and which to give it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelkit.analysis import LoadModel, Node, Objection, Retag, Step, Write, cannot_load
from wheelkit.archive import with_tags
from wheelkit.core.results import Action
from wheelkit.core.wording import counted
from wheelkit.formats.macho.records import Version
from wheelkit.platforms.macos.files import macho, spelled
from wheelkit.rules import TAG_TOO_OLD

_TAG = re.compile(r"macosx_(\d{1,3})_(\d{1,3})_(\w+)")
# No Python that runs today takes the other slices of the old fat tags.
_ARCHES = {
    "arm64": ("aarch64",),
    "universal2": ("x86_64", "aarch64"),
    "i386": ("i686",),
    **dict.fromkeys(("x86_64", "intel", "universal", "fat3", "fat64"), ("x86_64",)),
}
_FIRST_ON_ARM = (11, 0)


class Tag(NamedTuple):
    version: Version
    machine: str

    @property
    def arches(self) -> tuple[str, ...]:
        return _ARCHES[self.machine]

    def __str__(self) -> str:
        return "macosx_{}_{}_{}".format(*self.version, self.machine)


class Need(NamedTuple):
    version: Version
    arch: str
    node: Node

    def __str__(self) -> str:
        name = self.node.source.path if self.node.source else self.node.member
        return f"{name} is built for macOS {_dotted(self.version)} on {spelled([self.arch])}"


def parse_tag(text: str) -> Tag | None:
    match = _TAG.fullmatch(text.lower())
    return Tag((int(match[1]), int(match[2])), match[3]) if match and match[3] in _ARCHES else None


def floor(model: LoadModel) -> Version | None:
    tags = _tags(model)
    return min((_raised(model, tag, tag.version).version for tag in tags), default=None)


def too_old(model: LoadModel) -> Iterator[Objection]:
    if (tags := _tags(model)) and not any(map(_is_installed, tags)):
        message = f"pip takes the tag {tags[0]} on no Mac."
        fix = f"Run `wheelkit repair` to make it {_raised(model, tags[0], tags[0].version)}."
        yield Objection(TAG_TOO_OLD, None, message, fix).cured_by()
    for tag in _tags(model):
        if not (needs := _above(model, tag, tag.version)):
            continue
        true = _raised(model, tag, tag.version)
        # A file that an import loads speaks for the rest.
        need = max(needs, key=lambda n: (_exceeds(n, tag), bool(model.starts(n.node)), n.version))
        cause = f"{need}, but the tag is {tag}"
        if others := len({each.node for each in needs}) - 1:
            cause += f". {counted(others, 'more binary is', 'more binaries are')} too new for it"
        fix = f"Build with MACOSX_DEPLOYMENT_TARGET={_dotted(tag.version)}"
        fix += "." if true == tag else f", or take the tag {true}, as `wheelkit repair` does."
        found = cannot_load(TAG_TOO_OLD, need.node, cause, fix)
        if true != tag:
            found = found.cured_by()
        yield found if _exceeds(need, tag) else found.doubted("No tag can name a minor release.")


def retag(model: LoadModel) -> Step:
    wheel, options, old = model.wheel, model.options, _tags(model)
    target = None
    if options.require_target_macos_version:
        major, minor, *_ = map(int, f"{options.require_target_macos_version}.0".split("."))
        target = _FIRST_ON_ARM if (major, minor) == (10, 16) else (major, minor)
        if needs := {need: None for tag in old for need in _above(model, tag, target)}:
            fix = (
                "Use a build for the older release, or set MACOSX_DEPLOYMENT_TARGET="
                f"{_dotted(max(need.version for need in needs))}."
            )
            for need in needs:
                message = f"{need}, but the target is {_dotted(target)}."
                yield Objection(TAG_TOO_OLD, need.node, message, fix)
            return
    new = old
    if not options.no_update_tags:
        new = [_raised(model, tag, max(tag.version, target or tag.version)) for tag in old]
    for tag in dict.fromkeys(new):
        if left := _above(model, tag, tag.version):
            need = max(left, key=lambda each: each.version)
            message = f"{need}, but pip installs {tag} from {_dotted(tag.version)} on."
            fix = f"Build it for {_dotted(tag.version)}, or tell users which release they need."
            yield Objection(TAG_TOO_OLD, need.node, message, fix, severity="warning")
    if new != old:
        filename = wheel.filename.with_platforms(map(str, new))
        text, was = with_tags(wheel.wheel_file, filename), ".".join(wheel.filename.platform_tags)
        yield from (Retag(filename), Write(f"{wheel.dist_info}/WHEEL", text.encode()))
        yield Action("tag", ".".join(filename.platform_tags), f"was {was}")


def _is_installed(tag: Tag) -> bool:
    is_before_arm = tag.machine == "arm64" and tag.version < _FIRST_ON_ARM
    return tag.version == _release(tag.version) and not is_before_arm


def _tags(model: LoadModel) -> list[Tag]:
    return list(filter(None, map(parse_tag, model.view.filename.platform_tags)))


def _above(model: LoadModel, tag: Tag, version: Version) -> list[Need]:
    """The slices of the tag's architectures that need a later macOS."""
    return [
        Need(each.minimum, each.arch, node)
        for node in model.graph.nodes
        for each in macho(node).slices
        if each.arch in tag.arches
        if each.minimum > (max(version, _FIRST_ON_ARM) if each.arch == "aarch64" else version)
    ]


def _exceeds(need: Need, tag: Tag) -> bool:
    """By more than a minor release."""
    is_first = need.arch == "aarch64" and _release(need.version) == _FIRST_ON_ARM
    return _release(need.version) > tag.version and not is_first


def _raised(model: LoadModel, tag: Tag, least: Version) -> Tag:
    needs = (need.version for need in _above(model, tag, least) if _exceeds(need, tag))
    first = [_FIRST_ON_ARM] if tag.machine == "arm64" else []
    return tag._replace(version=_release(max([least, *first, *needs])))


def _release(version: Version) -> Version:
    """From macOS 11 on, pip takes only tags that end in 0."""
    return (version[0], 0) if version[0] >= 11 else version


def _dotted(version: Version) -> str:
    return "{}.{}".format(*version)
