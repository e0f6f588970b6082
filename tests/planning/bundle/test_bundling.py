"""What is bundled, on both platforms."""

import pytest

import wheelkit
from tests.support.cli import wheelkit as command
from tests.support.compilers import extension, library
from tests.support.summing_libraries import RUN, call, chain, ext, lib, package
from tests.support.targets import LINUX, LINUX_ARM, WINDOWS, WINDOWS_ARM
from tests.support.wheels import build_wheel, read_members, unpack
from wheelkit.core.errors import VerificationError
from wheelkit.formats import toolkit


def test_chain_is_bundled_under_hashed_names(python, target, build_machine, tmp_path):
    module, first, second = chain(target)
    stock = package(tmp_path, target, module)
    assert "ImportError" in python.run(RUN, unpack(stock, tmp_path / "stock")).stderr

    result = build_machine.repair(stock, add_path=build_machine.host(first, second))
    assert python.run(RUN, result.site).lines == ["11"]
    assert result.bundled == [f"pkg.libs/{first.name}", f"pkg.libs/{second.name}"]
    assert not set(result.bundled) & set(result.members)


def test_same_library_over_different_dependencies_gets_different_names(
    python, target, build_machine, tmp_path
):
    module, first, _ = chain(target)
    sites = []
    for name, value in (("one", 1), ("two", 2)):
        host = build_machine.host(first, lib(target, "second", value))
        sites.append(
            build_machine.repair(package(tmp_path, target, module, name=name), add_path=host).site
        )
    code = "import one, two; print(one.c.run(), two.c.run())"
    assert python.run(code, *sites).lines == ["11 12"]


def test_libraries_that_import_each_other(python, target, build_machine, tmp_path):
    source = """
        IMPORT int {other}(int);
        EXPORT int {own}(int n) {{ return n ? {other}(n - 1) + {step} : 0; }}
    """

    def player(own, other, step):
        seed = library(
            target, target.library_name(other), f"EXPORT int {other}(int n) {{ return 0; }}"
        )
        text = source.format(own=own, other=other, step=step)
        return library(target, target.library_name(own), text, links=[seed])

    ping = player("ping", "pong", 1)
    caller = "IMPORT int ping(int); EXPORT int run(void) { return ping(4); }"
    module = extension(target, caller, links=[ping])
    sites = [
        build_machine.repair(
            package(tmp_path, target, module, name=name),
            add_path=build_machine.host(ping, player("pong", "ping", step)),
        ).site
        for name, step in (("one", 10), ("two", 100))
    ]
    code = "import one, two; print(one.c.run(), two.c.run())"
    assert python.run(code, *sites).lines == ["22 202"]


@pytest.mark.parametrize("folder", ["pkg", "pkg/native/lib"])
@pytest.mark.parametrize("copy_on_host", [False, True])
def test_wheels_own_copy_is_used_once(
    python, target, build_machine, tmp_path, folder, copy_on_host
):
    own = lib(target, "dep", 1)
    stock = package(tmp_path, target, ext(target, own), files={f"{folder}/{own.name}": own})
    result = build_machine.repair(
        stock, add_path=build_machine.host(*[lib(target, "dep", 2)] * copy_on_host)
    )
    assert python.run(RUN, result.site).lines == ["1"]
    assert [name for name in result.members if "dep" in name] == [f"{folder}/{own.name}"]


def test_bundled_library_reaches_back_into_the_wheel(python, target, build_machine, tmp_path):
    module, first, second = chain(target)
    stock = package(tmp_path, target, module, files={f"pkg/lib/{second.name}": second})
    result = build_machine.repair(stock, add_path=build_machine.host(first))
    assert python.run(RUN, result.site).lines == ["11"]


def test_modules_at_every_installed_depth(python, target, build_machine, tmp_path):
    module, first, second = chain(target)
    folders = ["", "a/b/c/", "pkg-1.0.data/platlib/moved/"]
    files = {folder + module.name: module for folder in folders}
    files |= {"a/__init__.py": "", "pkg-1.0.data/platlib/moved/__init__.py": ""}
    result = build_machine.repair(
        build_wheel(tmp_path, target, files), add_path=build_machine.host(first, second)
    )
    site = result.site
    # A process each, or the first module's libraries would serve the others.
    for name in ("ext", "a.b.c.ext", "moved.ext"):
        assert python.run(call(name), site).lines == ["11"]


def test_wheel_without_a_module_is_repaired_too(python, target, build_machine, tmp_path):
    _, first, second = chain(target)
    init = f"import ctypes\nc = ctypes.CDLL(__path__[0] + '/{first.name}')\n"
    stock = build_wheel(tmp_path, target, {"pkg/__init__.py": init, f"pkg/{first.name}": first})
    assert build_machine.refusal(stock).findings("missing-library")

    result = build_machine.repair(stock, add_path=build_machine.host(second))
    assert python.run("import pkg; print(pkg.c.first())", result.site).lines == ["11"]


def test_wheels_own_cycle_gets_its_dependency(python, target, build_machine, tmp_path):
    dep = lib(target, "dep", 1)
    back = lib(target, "back", 0, lib(target, "front", 0))
    source = """
        IMPORT int dep(void), back(void);
        EXPORT int front(void) { return dep(); }
        EXPORT int around(void) { return back(); }
    """
    front = library(target, target.library_name("front"), source, links=[dep, back])
    files = {f"pkg/{each.name}": each for each in (front, back)}
    files["pkg/__init__.py"] = f"import ctypes\nc = ctypes.CDLL(__path__[0] + '/{front.name}')\n"
    result = build_machine.repair(
        build_wheel(tmp_path, target, files), add_path=build_machine.host(dep)
    )
    assert python.run("import pkg; print(pkg.c.around())", result.site).lines == ["1"]


def test_bundled_library_can_be_lazy(python, target, build_machine, tmp_path):
    source = 'void on_load(void) { say("loaded\\n"); } EXPORT int second(void) { return 1; }'
    second = library(target, target.library_name("second"), source)
    module, first, _ = chain(target)
    stock, host = package(tmp_path, target, module), build_machine.host(first, second)
    result = build_machine.repair(stock, add_path=host, lazy=first.name, vendor=first.name)
    code = "import pkg; print('imported'); print(pkg.c.run())"
    assert python.run(code, result.site).lines == ["imported", "loaded", "11"]
    assert result.actions("patch") == {}


def test_included_plugin_keeps_its_name_and_gets_its_dependencies(
    python, target, build_machine, tmp_path
):
    dep = lib(target, "dep", 1)
    plug = lib(target, "plug", 20, dep)
    opener = f"""
        EXPORT int run(void) {{
            void *plugin = open_library("{plug.name}");
            return plugin ? ((int (*)(void))find_symbol(plugin, "plug"))() : -1;
        }}
    """
    stock = package(tmp_path, target, extension(target, opener))
    assert python.run(RUN, unpack(stock, tmp_path / "stock")).lines == ["-1"]

    result = build_machine.repair(stock, include="*plug.*", add_path=build_machine.host(plug, dep))
    assert python.run(RUN, result.site).lines == ["21"]
    assert f"pkg.libs/{plug.name}" in result.members
    assert f"pkg.libs/{dep.name}" in set(result.bundled) - set(result.members)


def test_include_that_matches_nothing_names_the_nearest(target, build_machine, tmp_path):
    plug = lib(target, "plug", 1)
    stock = package(tmp_path, target, ext(target))
    wrong = plug.name.replace("plug", "plgu")
    (error,) = build_machine.refusal(
        stock, include=wrong, add_path=build_machine.host(plug)
    ).report.findings
    assert plug.name in error.fix


def test_provided_by_reaches_another_wheels_folder(python, target, build_machine, tmp_path):
    c10 = lib(target, "c10", 7)
    stock = package(tmp_path, target, ext(target, c10))
    result = build_machine.repair(
        stock, provided_by=f"{c10.name}=torch/lib", add_path=build_machine.host(c10)
    )
    assert result.bundled == []
    assert "ImportError" in python.run(RUN, result.site).stderr

    unpack(build_wheel(tmp_path, target, {f"torch/lib/{c10.name}": c10}, name="torch"), result.site)
    assert python.run(RUN, result.site).lines == ["7"]


def test_exclusion_is_recorded_for_show_and_later_repairs(target, build_machine, tmp_path):
    module, first, second = chain(target)
    stock = package(tmp_path, target, module)
    result = build_machine.repair(
        stock, exclude="*second*", add_path=build_machine.host(first, second)
    )
    assert result.bundled == [f"pkg.libs/{first.name}"]
    imports = [i for b in wheelkit.show(result.wheel).wheels[0].binaries for i in b.imports]
    assert [each.where for each in imports if each.library == second.name] == ["external"]


@pytest.mark.parametrize("options", [{"no_mangle": "*first*"}, {"no_mangle_all": True}], ids=str)
def test_names_can_be_kept(python, target, build_machine, tmp_path, options):
    module, first, second = chain(target)
    stock = package(tmp_path, target, module)
    result = build_machine.repair(
        stock, add_path=build_machine.host(first, second), lib_sdir="/.libs", **options
    )
    assert python.run(RUN, result.site).lines == ["11"]
    assert f"pkg/.libs/{first.name}" in result.members
    assert (f"pkg/.libs/{second.name}" in result.members) == ("no_mangle_all" in options)


def test_kept_name_never_replaces_a_member(target, build_machine, tmp_path):
    dep = lib(target, "dep", 1)
    stock = package(tmp_path, target, ext(target, dep), files={f"pkg.libs/{dep.name}": "text"})
    assert build_machine.refusal(
        stock, no_mangle_all=True, add_path=build_machine.host(dep)
    ).findings("name-clash")


def test_missing_library_gives_chain_places_and_wrong_copies(target, build_machine, tmp_path):
    module, first, second = chain(target)
    other, arches = {
        LINUX: (LINUX_ARM, "aarch64, not x86_64"),
        LINUX_ARM: (LINUX, "x86_64, not aarch64"),
        WINDOWS: (WINDOWS_ARM, "arm64, not x64"),
        WINDOWS_ARM: (WINDOWS, "x64, not arm64"),
    }[target]
    good, bad = (
        build_machine.host(first),
        build_machine.host(lib(other, "second", 1), folder="cross"),
    )
    stock, output = package(tmp_path, target, module), tmp_path / "wheelhouse"

    outcome = command("repair", stock, "-w", output, "--add-path", good, "--add-path", bad)
    assert (outcome.status, outcome.stdout) == (1, "")
    assert f"pkg/{module.name} -> pkg.libs/{first.name} -> {second.name}" in outcome.stderr
    assert f"nor in {good}, {bad}, " in outcome.stderr
    assert f"{bad / second.name} is for {arches}" in outcome.stderr
    assert "--add-path" in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert list(output.glob("*")) == []


def test_operating_systems_own_libraries_are_never_bundled(target, build_machine, tmp_path):
    module, first, second = chain(target)
    stock, host = package(tmp_path, target, module), build_machine.host(first, second)
    named = build_machine.refusal(
        stock, add_path=host, vendor=target.pick(elf="libc.so.6", pe="kernel32.dll")
    )
    assert named.findings("vendored-system-library")
    assert len(build_machine.repair(stock, add_path=host, vendor="*").bundled) == 2


def test_dry_run_plans_the_same_and_writes_nothing(target, build_machine, tmp_path):
    module, first, second = chain(target)
    stock, host = package(tmp_path, target, module), build_machine.host(first, second)
    (plan,) = wheelkit.repair(stock, tmp_path / "out", add_path=host, dry_run=True).wheels
    assert not (tmp_path / "out").exists()
    assert plan.actions == build_machine.repair(stock, add_path=host).report.actions


def test_wheel_that_needs_nothing_is_copied(target, build_machine, tmp_path):
    stock = package(tmp_path, target, ext(target))
    result = build_machine.repair(stock)
    assert (result.wheel.name, result.members) == (stock.name, read_members(stock))


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_edit_that_fails_verification_leaves_no_wheel(
    target, build_machine, tmp_path, monkeypatch, dry_run
):
    library = lib(target, "a", 7)
    stock = package(tmp_path, target, ext(target, library))
    monkeypatch.setattr(toolkit(target.pick(elf="elf", pe="pe")), "edit", lambda path, edits: ())

    result = build_machine.refusal(stock, add_path=build_machine.host(library), dry_run=dry_run)

    assert isinstance(result.report.error, VerificationError)
