"""The proxies and the hook that an earlier repair added."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wheelkit.check.subject import Subject
from wheelkit.core.binary import SymbolId
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.graph.model import Link, Node
from wheelkit.graph.resolve import search_folders
from wheelkit.proxy.hook import entry_symbol, has_hook, is_hook_name, load_hook
from wheelkit.proxy.spec import NAME_MARK
from wheelkit.rules.loading import DAMAGED_PROXY

_PROXY_NAME = re.compile(rf"{NAME_MARK}([0-9a-f]{{12}})\b")
_FIX = "Run `wheelkit repair` again on the wheel as it was built, and change no binary afterwards."


def is_proxy_name(name: str) -> bool:
    return bool(_PROXY_NAME.search(name))


def is_proxy_symbol(symbol: SymbolId) -> bool:
    return bool(re.search(r"\.lazy[0-9a-f]{12}\b", symbol.name))


def findings(subject: Subject) -> Iterator[Finding]:
    for link in subject.graph.links:
        if is_proxy_name(link.needed.name) and (fault := _fault(subject, link)):
            cause = f"{link.importer.member} imports the proxy {link.needed.name}, {fault}"
            yield subject.load_failure(DAMAGED_PROXY, link.importer, cause, _FIX, link.needed.name)
    platform = subject.graph.platform
    for node in subject.graph.runtime:
        if is_hook_name(node.name) and has_hook(platform.system, platform.arch):
            own = load_hook(platform.system, platform.arch)
            if own.name == node.name and not _same_content(node, own.path.read_bytes()):
                message = f"{node.member} is not the hook that wheelkit put there."
                yield DAMAGED_PROXY.finding(node.member, message, _FIX, severity="warning")


def _same_content(node: Node, content: bytes) -> bool:
    return node.file.stat().st_size == len(content) and node.file.read_bytes() == content


def _fault(subject: Subject, link: Link) -> str | None:
    proxy = link.proxy
    if proxy is None:
        return "which has lost its table" if link.provider else "which is missing or unreadable"
    if not link.found:
        return f"but the loader will not look at {proxy.member}"
    tag = "".join(_PROXY_NAME.findall(link.needed.name)[:1])
    renamed = [s for s in link.importer.binary.unattributed if f".lazy{tag}" in s.id.name]
    wanted = [s.id.unversioned for s in (*link.needed.symbols, *renamed)]
    if lacking := [symbol for symbol in wanted if symbol not in proxy.exports]:
        return f"which lacks {listed(lacking)}"

    hook_name = next((n.name for n in proxy.binary.needed if is_hook_name(n.name)), None)
    if hook_name is None:
        return "which does not import the hook"
    places = {f"{folder}/{hook_name}" for folder in search_folders(proxy)}
    hook = next((node for node in subject.graph.runtime if node.location in places), None)
    if hook is None:
        return f"whose hook {hook_name} is missing or unreadable"
    if SymbolId(entry_symbol(hook_name)) not in hook.exports:
        return f"whose hook {hook.member} lacks its entry point"
    return None
