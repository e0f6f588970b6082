"""How Windows is led to the folders of a wheel's DLLs."""

import os

import pefile
import pytest

from tests.formats.test_pe_trailing_data import PAYLOAD, SIGNATURE, _signed
from tests.support import wine
from tests.support.compilers import NATIVE, extension, import_library, library, program
from tests.support.processes import run
from tests.support.summing_libraries import RUN, call, chain, ext, lib, package
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import build_wheel

pytestmark = pytest.mark.only_on(WINDOWS)

INITS = {
    "quoted": b'"Doc."\nfrom . import ext\n',
    "future": b'"""Doc."""\nfrom __future__ import annotations\nfrom . import ext\n',
    "bom": b'\xef\xbb\xbf"""Doc."""\nfrom . import ext\n',
    "crlf": b'"""Doc."""\r\nfrom . import ext\r\n',
    "latin": b'# coding: latin-1\n# \xe9\n"""Doc."""\nfrom . import ext\n',
    "semicolon": b'"Doc."; from . import ext',
}


def repaired(build_machine, files, **options):
    _, first, second = chain(WINDOWS)
    stock = build_wheel(build_machine.folder, WINDOWS, files)
    return build_machine.repair(stock, add_path=build_machine.host(first, second), **options)


@pytest.fixture
def module(target):
    return chain(target)[0]


def test_patched_packages_import_with_the_same_docstring(python, build_machine, module):
    files = {f"{name}/__init__.py": source for name, source in INITS.items()}
    site = repaired(build_machine, files | {f"{name}/ext.pyd": module for name in INITS}).site
    code = f"""
        import os
        added, add = [], os.add_dll_directory
        os.add_dll_directory = lambda folder: (added.append(os.path.basename(folder)), add(folder))
        for name in {list(INITS)}:
            package = __import__(name)
            print(package.__doc__, added.pop(), [n for n in vars(package) if "wheelkit" in n])
    """
    assert python.run(code, site).lines == ["Doc. pkg.libs []"] * len(INITS)


@pytest.mark.parametrize(
    ("init", "options"),
    [
        (None, {}),
        ("__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n", {}),
        ("# Shared.\n", {"namespace_pkg": "space"}),
    ],
    ids=["native", "pkgutil", "named"],
)
def test_namespace_stays_a_namespace(python, build_machine, module, init, options):
    files = {"space/ext.pyd": module, "space/inner/ext.pyd": module, "space/inner/__init__.py": ""}
    result = repaired(
        build_machine, files | ({"space/__init__.py": init} if init else {}), **options
    )
    assert result.members.get("space/__init__.py") == (init and init.encode())
    assert list(result.actions("patch")) == ["space/inner/__init__.py"]
    for name in ("space.ext", "space.inner.ext"):
        assert python.run(call(name), result.site).lines == ["11"]


def test_only_the_outermost_package_is_patched(python, build_machine, module):
    files = {"a/__init__.py": "", "a/b/__init__.py": "", "a/b/ext.pyd": module, "c/__init__.py": ""}
    result = repaired(build_machine, files)
    assert list(result.actions("patch")) == ["a/__init__.py"]
    assert python.run(call("a.b.ext"), result.site).lines == ["11"]


def test_compiled_init_gets_its_dlls_beside_it(python, target, build_machine):
    compiled = ext(target, chain(target)[1], name="pkg")
    result = repaired(build_machine, {"pkg/__init__.py": "", "pkg/__init__.pyd": compiled})
    assert python.run(call("pkg"), result.site).lines == ["11"]


@pytest.mark.on_host(LINUX)
def test_program_gets_its_dlls_beside_it(python, target, build_machine):
    source = "IMPORT int first(void); int main(void) { say_number(first()); die(0); return 0; }"
    exe = program(target, "tool.exe", source, links=[chain(target)[1]])
    site = repaired(build_machine, {"pkg/__init__.py": "", "pkg/bin/tool.exe": exe}).site
    outcome = run(wine.command(site / "pkg/bin/tool.exe"), env=wine.environment({}))
    assert outcome.lines == ["11"]


@pytest.mark.parametrize(
    ("code", "is_patched"),
    [
        ("import os\nos.add_dll_directory(os.path.join(__path__[0], 'lib'))\n", False),
        ("# os.add_dll_directory('lib')\n", True),
        ("import os\nos.add_dll_directory(os.path.dirname(__file__))\n", True),
    ],
)
def test_folder_that_the_package_adds_needs_no_patch(
    python, target, build_machine, code, is_patched
):
    module, first, second = chain(target)
    dlls = {f"pkg/lib/{each.name}": each for each in (first, second)}
    result = repaired(build_machine, {"pkg/__init__.py": code, "pkg/ext.pyd": module, **dlls})
    assert bool(result.actions("patch")) == is_patched
    assert python.run(call("pkg.ext"), result.site).lines == ["11"]


@pytest.mark.parametrize(
    ("folder", "code"),
    [
        ("pkg/bin", "here = __file__\nos.add_dll_directory(os.path.join(cuda, 'bin'))"),
        ("pkg/bin", "os.add_dll_directory(__path__[0])\nos.add_dll_directory(cuda + '/bin')"),
        ("pkg", "os.add_dll_directory(cuda)"),
        ("pkg", "os.add_dll_directory(os.path.join(__path__[0], 'plugins'))"),
    ],
)
def test_adding_another_folder_does_not_count(target, build_machine, tmp_path, folder, code):
    dep = lib(target, "dep", 1)
    files = {"pkg/__init__.py": code, "pkg/a/ext.pyd": ext(target, dep), f"{folder}/dep.dll": dep}
    assert build_machine.repair(build_wheel(tmp_path, target, files)).actions("patch")


def test_python_before_3_8_cannot_take_the_patch(target, build_machine, tmp_path, module):
    files = {"pkg/__init__.py": "", "pkg/ext.pyd": module}
    stock = build_wheel(tmp_path, "cp37-cp37m-win_amd64", files)
    (error,) = build_machine.refusal(
        stock, add_path=build_machine.host(*chain(target)[1:])
    ).report.findings
    assert "before 3.8" in error.message


def test_top_level_module_cannot_reach_another_folder(target, build_machine, tmp_path):
    dep = lib(target, "dep", 1)
    stock = build_wheel(tmp_path, target, {"ext.pyd": ext(target, dep), "lib/dep.dll": dep})
    (error,) = build_machine.refusal(stock).findings("unreachable-library")
    assert "--exclude dep.dll" in error.fix
    assert build_machine.repair(stock, exclude="dep.dll", passes_check=False).report.actions == ()


def test_custom_patch_goes_where_the_comment_is(python, target, build_machine, module):
    init = "print('before')\n# delvewheel: patch\nfrom . import ext\n"
    result = repaired(
        build_machine, {"pkg/__init__.py": init, "pkg/ext.pyd": module}, custom_patch=True
    )
    assert result.members["pkg/__init__.py"].startswith(b"print('before')\ndef _wheelkit")
    assert python.run(call("pkg.ext"), result.site).lines == ["before", "11"]

    stock, host = (
        package(build_machine.folder, target, module),
        build_machine.host(*chain(target)[1:]),
    )
    assert (
        "--custom-patch"
        in build_machine.refusal(stock, custom_patch=True, add_path=host).report.error.message
    )


def test_unreadable_init_is_refused(target, build_machine, tmp_path, module):
    stock = build_wheel(tmp_path, target, {"pkg/__init__.py": '"""Doc', "pkg/ext.pyd": module})
    (error,) = build_machine.refusal(
        stock, add_path=build_machine.host(*chain(target)[1:])
    ).report.findings
    assert "pkg/__init__.py" in error.message


@pytest.mark.parametrize("options", [{}, {"eager": "first.dll"}], ids=["hook", "own-helper"])
def test_delay_loaded_dll_is_bundled(python, target, build_machine, tmp_path, options):
    _, first, second = chain(target)
    caller = "IMPORT int first(void); EXPORT int run(void) { return first(); }"
    module = extension(
        target, NATIVE / "delay_helper.c", caller, links=[first], ldflags=["-delayload:first.dll"]
    )
    stock = package(tmp_path, target, module)
    result = build_machine.repair(stock, add_path=build_machine.host(first, second), **options)
    assert python.run(RUN, result.site).lines == ["11"]
    assert bool(result.actions("patch")) == bool(options)


def test_older_dll_of_the_same_name_is_not_used(python, target, build_machine, tmp_path):
    old, new = lib(target, "dep", 1), lib(target, "dep", 2)
    result = build_machine.repair(
        package(tmp_path, target, ext(target, new)), add_path=build_machine.host(new)
    )
    assert python.run(RUN, result.site, preload=[old]).lines == ["2"]


def test_dependent_load_flags_are_cleared(python, target, build_machine, tmp_path):
    config = """
        const struct { unsigned size; char skipped[74]; unsigned short flags; char rest[240]; }
        _load_config_used = {320, {0}, 0x2000};
    """
    second = lib(target, "second", 1)
    source = "IMPORT int second(void); EXPORT int first(void) { return second(); }"
    first = library(target, "first.dll", config, source, links=[second])
    result = build_machine.repair(
        package(tmp_path, target, ext(target, first)), add_path=build_machine.host(first, second)
    )
    ((member, detail),) = result.actions("clear-load-flags").items()
    load_config = pefile.PE(data=result.members[member]).DIRECTORY_ENTRY_LOAD_CONFIG.struct
    assert (detail, load_config.DependentLoadFlags) == ("was 0x2000", 0)
    assert python.run(RUN, result.site).lines == ["1"]


@pytest.mark.parametrize("trailer", ["symbols", "signature", "payload"])
@pytest.mark.on_host(LINUX)
def test_dll_with_trailing_data_is_renamed(python, target, build_machine, tmp_path, trailer):
    module, first, second = chain(target)
    content = {
        "symbols": lambda: lib(target, "first", 10, second, compiler="x86_64-w64-mingw32-gcc"),
        "signature": lambda: _signed(first.read_bytes()),
        "payload": lambda: first.read_bytes() + PAYLOAD,
    }[trailer]()
    leaf = _signed(second.read_bytes())
    host = build_machine.host(**{first.name: content, second.name: leaf})
    result = build_machine.repair(package(tmp_path, target, module), add_path=host)
    edited, untouched = (result.members[name] for name in sorted(result.actions("bundle")))
    assert python.run(RUN, result.site).lines == ["11"]
    assert (untouched, SIGNATURE in edited) == (leaf, False)
    assert edited.endswith(PAYLOAD) == (trailer == "payload")
    assert bool(result.findings("signature-removed")) == (trailer == "signature")


def test_search_follows_path_and_ignores_case(target, build_machine, tmp_path, monkeypatch):
    module, first, second = chain(target)
    monkeypatch.setenv(
        "PATH",
        str(build_machine.host(**{"FIRST.DLL": first, "Second.dll": second})),
        prepend=os.pathsep,
    )
    result = build_machine.repair(package(tmp_path, target, module))
    assert result.bundled == ["pkg.libs/FIRST.DLL", "pkg.libs/Second.dll"]


def test_projects_dll_wins_over_a_windows_10_namesake(target, build_machine, tmp_path):
    icu, d3d = lib(target, "icuuc", 1), import_library(target, "d3d12.dll", ["d3d12"])
    stock = package(tmp_path, target, ext(target, icu, d3d))
    assert (
        build_machine.repair(stock, add_path=build_machine.host(icu, folder="System32")).bundled
        == []
    )
    assert build_machine.repair(stock, add_path=build_machine.host(icu)).bundled == [
        "pkg.libs/icuuc.dll"
    ]


def test_symbols_and_import_libraries_come_on_request(target, build_machine, tmp_path):
    dep = lib(target, "dep", 1)
    host = build_machine.host(dep, **{"dep.pdb": "symbols", "dep.lib": "imports", "other.pdb": ""})
    stock = package(tmp_path, target, ext(target, dep))
    result = build_machine.repair(stock, add_path=host, include_symbols=True, include_imports=True)
    assert result.bundled == ["pkg.libs/dep.dll", "pkg.libs/dep.lib", "pkg.libs/dep.pdb"]
    assert result.members["pkg.libs/dep.pdb"] == b"symbols"
