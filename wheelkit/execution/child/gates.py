"""Recognises the ImportError with which a repaired wheel's gate refuses to load a module.

A gate is Python code that a repair adds to a wheel. Before an extension module loads, it checks
that the libraries which the module cannot do without are present. Each is linked through a proxy, a
small stand-in library that loads the real one later.
"""

from __future__ import annotations

import traceback


def refused_proxy(error: BaseException) -> str | None:
    """If a gate raised the error, return the path of the proxy whose library it did not accept.

    A gate's exception does not carry that path, so it is read from the frame that raised. Wheels
    keep the gate of the release that repaired them, so every release's gate must stay known here.
    """
    if not isinstance(error, ImportError) or error.__traceback__ is None:
        return None
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    function = frame.f_code.co_name
    is_current_gate = function == "_prepare" and "_MODULES" in frame.f_globals
    is_first_gate = function == "_import" and "_PROXIES" in frame.f_globals
    # The oldest releases' gate goes on, in the same function, to set `finder` and load the module.
    # An error after that point is the module's own.
    if is_current_gate or (is_first_gate and "finder" not in frame.f_locals):
        proxy = frame.f_locals.get("proxy")
        return proxy if isinstance(proxy, str) else None
    return None
