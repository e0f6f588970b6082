"""Added by wheelkit, in front of the extension module of the same name.

Its libraries load on first call, but code relies on the import failing where they are missing.
"""

# From this folder.
_PROXIES: "list[str]" = []


def _import() -> None:
    import ctypes
    import os
    import sys
    from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder
    from importlib.util import module_from_spec
    from pathlib import Path

    probe, missing, folder = 2, 2, Path(__file__).absolute().parent
    for proxy in _PROXIES:
        # PyDLL keeps the GIL, which lets the hook read sys.path.
        control = ctypes.PyDLL(os.path.normpath(folder / proxy)).wheelkit_control
        control.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t)
        text = ctypes.create_string_buffer(1 << 16)
        if control(probe, text, len(text)) == missing:
            raise ImportError(text.value.decode(errors="replace").rstrip(), name=__name__)
    finder = FileFinder(str(folder.parent), (ExtensionFileLoader, EXTENSION_SUFFIXES))
    spec = finder.find_spec(__name__)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {__name__!r}", name=__name__)
    # The import gives whatever has this name when it ends.
    del sys.modules[__name__]
    module = sys.modules[__name__] = module_from_spec(spec)
    spec.loader.exec_module(module)


_import()
