"""Whatever differs follows the choice, in each layout, and what is equal is stored once."""

import os
import random
import shutil
import sys

import pytest

from tests.support import fakes, merging
from tests.support.compilers import extension, library
from tests.support.merging import INIT, NUMBERS, WHICH, run_on
from tests.support.processes import run
from tests.support.published import published_site
from tests.support.repairing import repair
from tests.support.targets import LINUX

LABELS = ("cu12", "cpu")
BLOB = random.Random(1).randbytes(20_000)
SHARED_MODULE = "import os\nHERE = os.path.dirname(__file__)\nclass Thing: pass\n"


def merged(folder, target, files_of, **options):
    wheels = {label: merging.build(folder, target, label, files_of(label)) for label in LABELS}
    return merging.merge(folder, wheels, **options)


def in_each(python, result, code):
    """The output of the code in each build."""
    return [
        run_on(python, result.site, code, WHEELKIT_BUILD=label).succeeded().lines
        for label in LABELS
    ]


def copies(result, content):
    return list(result.members.values()).count(content)


def number_library(target, label, name="number"):
    source = f"EXPORT int {name}(void) {{ return {NUMBERS[label]}; }}"
    return library(target, target.pick(elf=f"lib{name}.so", pe=f"{name}.dll"), source)


def asking_module(target, linked, function="number", run_path="$ORIGIN", name="asks"):
    source = f"IMPORT int {function}(void); EXPORT int ask(void) {{ return {function}(); }}"
    flags = [] if target.is_windows else [f"-Wl,-rpath,{run_path}"]
    return extension(target, source, name=name, links=[linked], ldflags=flags)


MODULES = """
import importlib.resources, importlib.util, os, pickle, pkgutil, pkg, pkg.sub.shared as shared
from pkg import flavour
print(pkg.c.build(), flavour.NAME, pkg.__doc__, flavour.__name__)
print(*(each.name for each in pkgutil.walk_packages(pkg.__path__, "pkg.")))
print(bool(importlib.util.find_spec("pkg.only")), type(pickle.loads(pickle.dumps(shared.Thing()))))
print(len(open(os.path.join(shared.HERE, "..", "blob.bin"), "rb").read()))
print(len((importlib.resources.files(pkg) / "blob.bin").read_bytes()))
"""
DATA = """
import importlib.resources, os, pkgutil, pkg.sub.shared as shared
print(open(os.path.join(shared.HERE, "..", "data.txt")).read(), pkgutil.get_data("pkg", "data.txt"))
print((importlib.resources.files("pkg") / "data.txt").read_text())
print(os.path.exists(os.path.join(shared.HERE, "..", "gpu.txt")))
"""
RETURNING = """
import os
SITE = os.path.dirname(os.path.dirname(__file__))
FLAVOUR = open(os.path.join(SITE, "pkg", "data.txt")).read()
"""


def package_files(label):
    return {
        "pkg/flavour.py": f"NAME = {label!r}",
        "pkg/sub/__init__.py": "",
        "pkg/sub/shared.py": SHARED_MODULE,
        "pkg/only/__init__.py": "" if label == "cu12" else None,
        "pkg/blob.bin": BLOB,
    }


def with_data(label):
    return {"pkg/data.txt": label, "pkg/gpu.txt": "" if label == "cu12" else None}


LAYOUTS = {
    "in place": (package_files, None),
    "beside": (lambda label: package_files(label) | with_data(label), "pkg.build-cpu/data.txt"),
    "nested": (
        lambda label: (
            package_files(label) | with_data(label) | {"pkg/__init__.py": INIT + RETURNING}
        ),
        "pkg.builds/cpu/pkg/data.txt",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_modules_and_data_follow(python, target, tmp_path, layout):
    files_of, data_path = LAYOUTS[layout]
    result = merged(tmp_path, target, files_of)

    gpu, cpu = in_each(python, result, MODULES + (DATA if data_path else ""))

    thing = "<class 'pkg.sub.shared.Thing'>"
    assert gpu[:5] == [
        "12 cu12 The package. pkg.flavour",
        "pkg.ext pkg.flavour pkg.only pkg.sub pkg.sub.shared",
        f"True {thing}",
        "20000",
        "20000",
    ]
    assert cpu[:3] == [
        "0 cpu The package. pkg.flavour",
        "pkg.ext pkg.flavour pkg.sub pkg.sub.shared",
        f"False {thing}",
    ]
    assert copies(result, SHARED_MODULE.encode()) == 1
    if data_path:
        assert data_path in result.members
        assert gpu[5:] == ["cu12 b'cu12'", "cu12", "True"]
        assert cpu[5:] == ["cpu b'cpu'", "cpu", "False"]
        assert "pkg/data.txt" not in result.members
    else:
        assert copies(result, BLOB) == 1


def test_a_linked_library_follows_and_needs_no_mirror(python, target, tmp_path):
    asks = asking_module(target, number_library(target, "cpu"))

    def files_of(label):
        own = number_library(target, label)
        return {f"pkg/{own.name}": own, f"pkg/{asks.name}": asks, "pkg/blob.bin": BLOB}

    result = merged(tmp_path, target, files_of)
    code = "import ctypes, pkg.asks; print(ctypes.CDLL(pkg.asks.__file__).ask())"

    assert in_each(python, result, code) == [["12"], ["0"]]
    assert copies(result, BLOB) == 1


def test_a_library_opened_by_path_follows_and_other_packages_stay_in_reach(
    python, target, tmp_path
):
    name = number_library(target, "cpu").name
    init = f"""{INIT}
import os
here = os.path.dirname(__file__)
number = ctypes.CDLL(os.path.join(here, "lib", "{name}")).number()
has_vendor = os.path.isdir(os.path.join(here, "..", "nvidia"))
"""
    result = merged(
        tmp_path,
        target,
        lambda label: {"pkg/__init__.py": init, f"pkg/lib/{name}": number_library(target, label)},
    )
    (result.site / "nvidia").mkdir()

    outputs = in_each(python, result, "import pkg; print(pkg.number, pkg.has_vendor)")

    assert outputs == [["12 True"], ["0 True"]]


@pytest.mark.parametrize("layout", ["in place", "nested"])
def test_bundled_and_provided_libraries_are_found(python, target, tmp_path, layout):
    bundled, provided = (number_library(target, "cu12", name) for name in ("common", "theirs"))
    modules = [
        asking_module(target, bundled, "common", name="one"),
        asking_module(target, provided, "theirs", name="two"),
    ]
    result = merged(
        tmp_path,
        target,
        lambda label: LAYOUTS[layout][0](label) | {f"pkg/{each.name}": each for each in modules},
        add_path=[bundled.parent],
        provided_by={provided.name: "other/lib"},
    )
    fakes.place(result.site / "other/lib", provided)
    code = "import pkg.one, pkg.two; print('loaded')"

    assert in_each(python, result, code) == [["loaded"], ["loaded"]]
    assert len([name for name in result.members if "common-" in name]) == 1


def test_folders_of_bundled_libraries_take_the_new_name(python, target, tmp_path):
    file_name = target.pick(elf="libcommon-0123abcd.so", pe="libcommon-0123abcd.dll")
    common = library(target, file_name, "EXPORT int common(void) { return 7; }")

    def files_of(label):
        asks = asking_module(target, common, "common", f"$ORIGIN/../pkg_{label}.libs")
        return {f"pkg/{asks.name}": asks, f"pkg_{label}.libs/{common.name}": common}

    result = merged(tmp_path, target, files_of)

    assert in_each(python, result, "import pkg.asks; print(1)") == [["1"], ["1"]]
    assert [name for name in result.members if "libcommon" in name] == [f"pkg.libs/{common.name}"]


@pytest.mark.parametrize("has_data", [False, True])
def test_top_level_modules_and_namespace_packages_follow(python, target, tmp_path, has_data):
    def files_of(label):
        return {
            f"_top{target.module_suffix}": merging.module(target, label, "_top"),
            "plain.py": f"NAME = {label!r}",
            "gpu_only.py": "" if label == "cu12" else None,
            "space/inner/__init__.py": f"NAME = {label!r}",
            "pkg/data.txt": label if has_data else None,
        }

    result = merged(tmp_path, target, files_of)
    code = """
import ctypes, _top, plain, space.inner
print(ctypes.CDLL(_top.__file__).build(), plain.NAME, space.inner.NAME, space.__file__)
try:
    import gpu_only
except ModuleNotFoundError as error:
    print(error.name)
"""

    assert in_each(python, result, code) == [["12 cu12 cu12 None"], ["0 cpu cpu None", "gpu_only"]]


@pytest.mark.parametrize(
    ("layout", "is_repaired"),
    [
        ("in place", False),
        pytest.param("in place", True, marks=pytest.mark.large),
        pytest.param("beside", True, marks=pytest.mark.large),
        pytest.param("nested", False, marks=pytest.mark.large),
    ],
)
def test_an_import_that_must_fail_without_its_library_still_does(
    python, target, tmp_path, layout, is_repaired
):
    wheels = {n: merging.build(tmp_path, target, n, LAYOUTS[layout][0](n)) for n in LABELS}
    if is_repaired:
        wheels["cu12"] = repair(wheels["cu12"], tmp_path / "first", needed="cublas").wheel
    site = merging.merge(tmp_path, wheels, needed=None if is_repaired else "cublas").site
    cublas = merging.runtime(target, "cu12")

    assert "ImportError" in run_on(python, site, WHICH, WHEELKIT_BUILD="cu12").stderr
    assert run_on(python, site, WHICH, cublas, WHEELKIT_BUILD="cu12").lines[-1] == "12"


@pytest.mark.only_on(LINUX)
def test_python_files_that_are_listed_or_run_by_path_are_there(python, target, tmp_path):
    init = """
import glob, os
here = os.path.dirname(__file__)
NAMES = sorted(os.path.basename(path) for path in glob.glob(os.path.join(here, "*.py")))
"""

    def files_of(label):
        plugins = {"__init__.py": init, "same.py": "", "own.py": f"NAME = {label!r}"}
        return {f"pkg/plugins/{name}": text for name, text in plugins.items()}

    result = merged(tmp_path, target, files_of)

    outputs = in_each(python, result, "import pkg.plugins; print(*pkg.plugins.NAMES)")
    assert outputs == [["__init__.py own.py same.py"]] * 2


@pytest.mark.only_on(LINUX)
def test_the_old_name_answers_and_a_main_module_runs(python, target, tmp_path):
    def files_of(label):
        init = f"from importlib.metadata import version\nVERSION = version('pkg-{label}')"
        return {
            "pkg/__init__.py": init,
            "pkg/__main__.py": f"import pkg; print('{label}', pkg.VERSION)",
        }

    site = merged(tmp_path, target, files_of).site

    for label in LABELS:
        outcome = run([python.executable, "-m", "pkg"], env={"WHEELKIT_BUILD": label}, cwd=site)
        assert outcome.lines == [f"{label} 1.0"]


@pytest.mark.large
@pytest.mark.only_on(LINUX)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_app_that_pyinstaller_freezes_has_every_build(python, target, tmp_path, layout):
    site = merged(tmp_path, target, LAYOUTS[layout][0]).site
    code = "import pkg.flavour, pkg.sub.shared; print(pkg.c.build(), pkg.flavour.NAME)"
    (tmp_path / "app.py").write_text(code)
    names = ("pyinstaller", "altgraph", "packaging", "setuptools")
    path = os.pathsep.join(map(str, [site, *(published_site(name, LINUX) for name in names)]))
    command = [python.executable, "-m", "PyInstaller", "--log-level=WARN", "app.py"]

    run(command, env={**os.environ, "PYTHONPATH": path}, cwd=tmp_path).succeeded()
    shutil.rmtree(site)

    for label in LABELS:
        outcome = run([tmp_path / "dist/app/app"], env={"WHEELKIT_BUILD": label})
        assert outcome.lines == [f"{NUMBERS[label]} {label}"], outcome


@pytest.mark.large
@pytest.mark.parametrize("split", [False, True])
def test_a_bundled_gpu_library_stays_lazy_and_with_its_build(python, target, tmp_path, split):
    cublas = merging.runtime(target, "cu12")
    options = {"vendor": "cublas", "add_path": [cublas.parent], "split": split}
    result = merged(tmp_path, target, lambda label: {}, **options)
    code = "import pkg; print(pkg.c.build()); print(pkg.c.gpu())"

    outcome = run_on(python, result.site, code, merging.driver(target, 12080))

    assert outcome.lines == ["12", "runtime loaded", "12"]
    assert any("cublas" in name for name in result.members) != split


def test_a_package_that_is_equal_in_all_builds_gets_no_mirror(python, target, tmp_path):
    assets = {"assets/__init__.py": SHARED_MODULE, "assets/blob.bin": BLOB}
    result = merged(tmp_path, target, lambda label: with_data(label) | assets)
    code = """
import importlib.resources, os, assets
print(len(open(os.path.join(assets.HERE, "blob.bin"), "rb").read()))
print((importlib.resources.files("pkg") / "data.txt").read_text())
"""

    assert in_each(python, result, code) == [["20000", label] for label in LABELS]
    assert copies(result, BLOB) == 1


@pytest.mark.only_on(LINUX)
def test_an_equal_package_follows_a_library_that_moves_to_a_mirror(python, target, tmp_path):
    # Either library has the same name and function, so one module serves both builds.
    module = asking_module(target, number_library(target, "cpu"), run_path="$ORIGIN/../pkg")

    def files_of(label):
        own = {"pkg/libnumber.so": number_library(target, label), "pkg/data.txt": label}
        return own | {"other/__init__.py": "", f"other/{module.name}": module}

    result = merged(tmp_path, target, files_of)
    code = "import ctypes, other.asks; print(ctypes.PyDLL(other.asks.__file__).ask())"

    assert in_each(python, result, code) == [["12"], ["0"]]


@pytest.mark.only_on(LINUX)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_builds_give_the_same_bytes_in_every_process(target, tmp_path, layout):
    files_of, _ = LAYOUTS[layout]
    stubs = {f"pkg/stub{number}.pyi": "" for number in range(10)}
    builds = [
        f"{label}={merging.build(tmp_path, target, label, files_of(label) | stubs)}"
        for label in LABELS
    ]
    outputs = []
    for seed in ("1", "2"):
        merge = [sys.executable, "-m", "wheelkit", "merge", "--name=pkg", *builds, "-w", seed]
        run(merge, cwd=tmp_path, env={"PYTHONHASHSEED": seed}).succeeded()
        outputs.append([wheel.read_bytes() for wheel in (tmp_path / seed).iterdir()])

    assert outputs[0] == outputs[1]
