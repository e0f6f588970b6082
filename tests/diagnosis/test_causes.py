"""Each cause breaks a real import, and what `doctor` prints mends it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wheelkit
from tests.host.test_hosts import SITES
from tests.support.cli import wheelkit as command_line
from tests.support.compilers import extension, library
from tests.support.gpu_code import cuda_library
from tests.support.processes import run
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import build_wheel, pip, unpack

OLD = "EXPORT int old(void) { return 1; }"
NEW = OLD + " EXPORT int added(void) { return 2; }"
CALLS_OLD = "IMPORT int old(void); EXPORT int f(void) { return old(); }"
CALLS_ADDED = "IMPORT int added(void); EXPORT int f(void) { return added(); }"
DRIVER = """EXPORT int cuInit(int flags) { return 0; }
    EXPORT int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
    EXPORT int cuDeviceGetCount(int *count) { *count = 1; return 0; }
    EXPORT int cuDeviceGet(int *device, int number) { *device = number; return 0; }
    EXPORT int cuDeviceGetAttribute(int *value, int which, int device) {
        *value = which == 75 ? 9 : 0; return 0; }"""


class Site:
    """A folder of installed packages, and a Python to import them."""

    def __init__(self, folder, target, python):
        self.scratch = folder
        self.folder = folder / "site-packages"
        self.target = target
        self.python = python

    def library(self, source):
        return library(self.target, self.target.library_name("acme"), source)

    def install(self, name, files):
        unpack(build_wheel(self.scratch, self.target, files, name=name), self.folder)

    def install_user(self, name, linked, source=CALLS_ADDED, folder="vendor"):
        """A package whose module links the library, and looks for it in `folder`."""
        flags = [f"-Wl,--enable-new-dtags,-rpath,$ORIGIN/../{folder}"]
        ldflags = self.target.pick(elf=flags, pe=[])
        module = extension(self.target, source, links=[linked], ldflags=ldflags)
        adding = f"os.add_dll_directory(os.path.join(os.path.dirname(__file__), '..', '{folder}'))"
        code = f"import os\nif os.name == 'nt':\n    {adding}\nfrom . import ext\n"
        # Wine lets a missing function pass until it is called.
        code += "import ctypes\nctypes.CDLL(ext.__file__).f()\n"
        self.install(name, {f"{name}/__init__.py": code, f"{name}/{module.name}": module})

    def errors(self, **options):
        findings = wheelkit.doctor(self.folder, **options).wheels[0].findings
        return [finding for finding in findings if finding.severity == "error"]


@pytest.fixture
def site(tmp_path, target, python, monkeypatch):
    """The package `app` with the library of the package `good`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    site = Site(tmp_path, target, python)
    new = site.library(NEW)
    site.install("good", {f"vendor/{new.name}": new})
    site.install_user("app", new)
    return site


def imports(site, code, **variables):
    outcome = site.python.run(f"{code}; print('ok')", site.folder, env=variables)
    return "ok" in outcome.stdout.split()


def test_a_healthy_environment_has_no_findings(site):
    assert imports(site, "import app")
    assert wheelkit.doctor(site.folder).wheels[0].findings == ()


def test_a_library_that_another_package_overwrote(site):
    old = site.library(OLD)
    site.install("rival", {f"vendor/{old.name}": old})

    assert not imports(site, "import app")
    (finding,) = site.errors()
    assert finding.rule == "overwritten-file"
    assert finding.message.startswith("`import app` will fail")
    assert "needs added" in finding.message
    assert "on disk is that of rival 1.0" in finding.message
    assert "good==1.0" in finding.command
    assert site.errors(ignore="overwritten-file:vendor/*") == []


def test_a_library_that_an_uninstall_took_away(site):
    (site.folder / "vendor" / site.library(NEW).name).unlink()

    assert not imports(site, "import app")
    assert [finding.rule for finding in site.errors()] == ["removed-file"]


def test_damage_is_a_finding_and_the_rest_is_examined(site):
    (site.folder / "app-1.0.dist-info/RECORD").write_text("a,b,c,d\n")
    file = site.folder / "vendor" / site.library(NEW).name
    file.write_bytes(file.read_bytes()[:300])

    findings = wheelkit.doctor(site.folder).wheels[0].findings
    assert [finding.rule for finding in findings] == ["damaged-record", "unreadable-file"]
    assert findings[1].message.startswith("`import app` will fail")


def test_a_library_of_the_wrong_version(site):
    old = site.library(OLD)
    site.install("good", {f"vendor/{old.name}": old})

    assert not imports(site, "import app")
    assert [finding.rule for finding in site.errors()] == ["mismatched-library"]


@pytest.mark.only_on(LINUX)
def test_a_copy_that_wins_through_ld_library_path(site, monkeypatch):
    toolkit = site.library(OLD).parent
    monkeypatch.setenv("LD_LIBRARY_PATH", str(toolkit))

    assert not imports(site, "import app", LD_LIBRARY_PATH=toolkit)
    (finding,) = site.errors()
    assert (finding.rule, finding.command) == ("shadowed-library", "unset LD_LIBRARY_PATH")
    why = wheelkit.doctor(site.folder, why="acme").wheels[0].environment.why
    assert {copy.owner for copy in why.copies} == {None, "good 1.0"}
    assert [use.reason for use in why.uses] == ["through LD_LIBRARY_PATH"]


@pytest.mark.only_on(WINDOWS)
def test_path_counts_only_for_a_plain_load(site, monkeypatch):
    toolkit = site.library(OLD).parent
    monkeypatch.setenv("PATH", str(toolkit), prepend=os.pathsep)
    assert imports(site, "import app", PATH=toolkit)
    assert site.errors() == []

    code = (
        "import ctypes, os\n"
        "os.environ['PATH'] += ';' + os.path.join(os.path.dirname(__file__), '..', 'vendor')\n"
        "acme = ctypes.CDLL('acme.dll', winmode=0)\nacme.added()\n"
    )
    site.install("plain", {"plain/__init__.py": code})
    assert imports(site, "import plain")
    assert not imports(site, "import plain", PATH=toolkit)
    assert [finding.rule for finding in site.errors()] == ["shadowed-library"]


def test_a_copy_that_wins_by_the_order_of_imports(site):
    old = site.library(OLD)
    site.install("other", {f"elsewhere/{old.name}": old})
    site.install_user("early", old, CALLS_OLD, "elsewhere")

    assert imports(site, "import app, early")
    assert not imports(site, "import early, app")
    (finding,) = site.errors()
    assert finding.rule == "import-order"
    assert finding.message.startswith("`import app` will fail after `import early`")


def _cublas(target, major):
    name = target.pick(elf=f"libcublas.so.{major}", pe=f"cublas64_{major}.dll")
    return library(target, name, NEW)


def test_a_library_of_another_cuda_major_that_is_opened_by_name(site):
    present = _cublas(site.target, 13)
    site.install("nvidia_cublas", {f"nvidia/cu13/lib/{present.name}": present})
    code = f"import ctypes\nctypes.CDLL('{_cublas(site.target, 12).name}')\n"
    site.install("opener", {"opener/__init__.py": code})

    assert not imports(site, "import opener")
    (finding,) = site.errors()
    assert finding.rule == "library-not-found"
    assert "the one of CUDA 13" in finding.message
    assert "nvidia-cublas-cu12==12.*" in finding.command

    guarded = f"import ctypes\ntry:\n    {code.splitlines()[1]}\nexcept OSError:\n    pass\n"
    site.install("opener", {"opener/__init__.py": guarded})
    assert site.errors() == []


def test_several_runtimes_and_an_unused_cuda(site):
    for major in (11, 12, 13):
        cublas = _cublas(site.target, major)
        site.install(f"nvidia_cublas_cu{major}", {f"cu{major}/{cublas.name}": cublas})
    for major, stem in ((12, "gomp"), (13, "iomp5")):
        site.install_user(f"user{major}", _cublas(site.target, major), folder=f"cu{major}")
        openmp = library(site.target, site.target.library_name(stem), NEW)
        site.install(f"lib{stem}", {f"vendor/{openmp.name}": openmp})
        site.install_user(f"threads{major}", openmp)

    (report,) = wheelkit.doctor(site.folder, gpu="H100", sizes=True).wheels
    rules = [finding.rule for finding in report.findings]
    assert rules == ["several-cuda-majors", "several-openmp-runtimes"]
    packages = report.environment.sizes.packages
    assert [package.name for package in packages if package.unused] == ["nvidia_cublas_cu11"]


@pytest.mark.only_on(LINUX)
@pytest.mark.parametrize(
    ("version", "rules"), [(None, ["no-driver"]), (12040, ["driver-too-old"]), (13000, [])]
)
def test_the_driver_is_asked(site, monkeypatch, version, rules):
    cublas = _cublas(LINUX, 13)
    site.install("nvidia_cublas", {f"cu13/{cublas.name}": cublas})
    site.install_user("gpu", cublas, folder="cu13")
    source = DRIVER if version else "EXPORT int cuDriverGetVersion(int **p) { return **p; }"
    driver = library(LINUX, "libcuda.so.1", source, defines={"VERSION": version})
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver.parent))

    (report,) = wheelkit.doctor(site.folder).wheels
    assert [finding.rule for finding in report.findings] == rules
    assert report.environment.gpus == (("sm_90",) if version else ())


@pytest.mark.on_host(LINUX)
def test_the_printed_command_brings_back_an_overwritten_module(tmp_path):
    environment = tmp_path / "an env"
    run([sys.executable, "-m", "venv", "--without-pip", environment]).succeeded()
    python = environment / "bin/python"
    for name, source in (("engine_gpu", NEW), ("engine", OLD)):
        module = extension(LINUX, source)
        files = {"engine/__init__.py": f"NAME = '{name}'", f"engine/{module.name}": module}
        needs = ["Requires-Dist: engine_gpu"]
        if name == "engine":
            user = build_wheel(tmp_path, "py3-none-any", {"user.py": ""}, metadata=needs)
            run(pip("--python", python, "install", "--no-deps", user)).succeeded()
        wheel = build_wheel(tmp_path, LINUX, files, name=name)
        run(pip("--python", python, "install", "--no-index", wheel)).succeeded()
    site_packages = next(environment.glob("lib/*/site-packages"))
    marker = tmp_path / "ran"
    (site_packages / "x.pth").write_text(f"import os; open({str(marker)!r}, 'w')\n")

    (report,) = json.loads(command_line("doctor", python, "--format", "json").stdout)["wheels"]
    for format in ("text", "markdown", "sarif", "github"):
        assert "overwritten-file" in command_line("doctor", python, "--format", format).stdout
    assert not marker.exists()
    (finding,) = report["findings"]
    assert finding["severity"] == "error"

    run(["bash", "-c", finding["command"]], env={**os.environ, "PIP_NO_INDEX": "1"}).succeeded()
    assert run([python, "-c", "import engine; print(engine.NAME)"]).lines == ["engine_gpu"]
    assert wheelkit.doctor(Path(environment)).wheels[0].findings == ()


@pytest.mark.only_on(LINUX)
def test_an_editable_install_is_examined(site):
    project = site.scratch / "project"
    project.mkdir()
    (site.folder / "app").rename(project / "app")
    for file in (site.folder / "app-1.0.dist-info").iterdir():
        file.unlink()
    site.install("app", {"app.pth": f"{project}\n"})

    (finding,) = site.errors()
    assert finding.message.startswith("`import app` will fail")
    assert "of good 1.0 is installed, in a folder that is not searched" in finding.message


@pytest.mark.on_host(LINUX)
@pytest.mark.only_on(LINUX)
def test_a_package_without_kernels_for_the_gpu(site):
    site.install("kernels", {"kernels/libkernels.so": cuda_library("sm_75 compute_90")})

    assert site.errors(gpu="T4") == []
    assert site.errors(gpu="H100") == []
    assert [finding.rule for finding in site.errors(gpu="A100")] == ["no-kernels-for-gpu"]


_PRELOADING = """import ctypes, json, pathlib
from importlib.metadata import distribution
def load(name):
    for file in distribution("nvidia_cublas_cu12").files:
        if file.name == name:
            ctypes.CDLL(str(file.locate()))
for name in json.loads(pathlib.Path(__file__).with_name("preload.json").read_text()):
    load(name)
from . import ext
"""


@pytest.mark.parametrize(
    ("code", "works"),
    [
        (_PRELOADING, True),
        ("import ctypes\nctypes.CDLL(None)\nfrom . import ext\n", False),
        ("import ctypes\ndef load(path):\n    ctypes.CDLL(path)\nfrom . import ext\n", False),
    ],
    ids=["preloads", "opens-the-program", "never-called"],
)
def test_a_package_that_preloads_the_files_of_its_requirement(site, code, works):
    new = _cublas(site.target, 12)
    site.install("nvidia_cublas_cu12", {f"nvidia/cublas/lib/{new.name}": new})
    module = extension(site.target, CALLS_ADDED, links=[new])
    files = {"user/__init__.py": code, f"user/{module.name}": module}
    if works:
        files["user/preload.json"] = json.dumps([new.name])
    metadata = ["Requires-Dist: nvidia_cublas_cu12"]
    unpack(
        build_wheel(site.scratch, site.target, files, name="user", metadata=metadata), site.folder
    )

    assert imports(site, "import user") == works
    assert [finding.rule for finding in site.errors()] == ([] if works else ["library-not-found"])


@pytest.mark.only_on(LINUX)
@pytest.mark.parametrize(("value", "works"), [("/none:", False), (":/none", False), ("", True)])
def test_an_empty_entry_is_the_current_folder(site, monkeypatch, value, works):
    monkeypatch.chdir(site.library(OLD).parent)
    monkeypatch.setenv("LD_LIBRARY_PATH", value)
    code = f"import sys; sys.path.append({str(site.folder)!r}); import app"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)

    assert (done.returncode == 0) == works
    assert ["an empty entry" in each.message for each in site.errors()] == [True] * (not works)


@pytest.mark.parametrize("content", [b"", b"\0" * 4096], ids=["empty", "zeros"])
def test_a_library_that_has_lost_its_content(site, content):
    (site.folder / "vendor" / site.library(NEW).name).write_bytes(content)

    (finding,) = site.errors()
    assert finding.rule == "unreadable-file"
    assert "good==1.0" in finding.command


@pytest.mark.only_on(LINUX)
def test_a_linker_script_is_no_damage(site):
    site.install("script", {"script/__init__.py": "", "script/libacme.so": "INPUT(libacme.so.1)"})

    assert wheelkit.doctor(site.folder).wheels[0].findings == ()


@pytest.mark.only_on(LINUX)
def test_the_command_brings_every_library_that_a_binary_opens(site):
    source = """void *dlopen(const char *, int);
        EXPORT int f(void) { return dlopen("libnccl.so.2", 1) && dlopen("libcublas.so.12", 1); }"""
    module = extension(LINUX, source)
    site.install("opener", {"opener/__init__.py": "", f"opener/{module.name}": module})

    finding = wheelkit.doctor(site.folder, gpu="H100").wheels[0].findings[0]
    assert "nvidia-cublas-cu12" in finding.command
    assert "nvidia-nccl-cu12" in finding.command


@pytest.mark.only_on(LINUX)
def test_the_package_that_imports_in_the_harmful_order_is_named(site):
    old = site.library(OLD)
    site.install("other", {f"elsewhere/{old.name}": old})
    site.install_user("early", old, CALLS_OLD, "elsewhere")
    site.install("middle", {"middle.py": "import early"})
    site.install(
        "bad", {"bad/__init__.py": "from . import a\nimport app", "bad/a.py": "import middle"}
    )
    site.install("fine", {"fine.py": "import app, early"})

    assert (imports(site, "import bad"), imports(site, "import fine")) == (False, True)
    (finding,) = site.errors()
    assert finding.message.endswith(
        "it lacks. `import bad` imports the two packages in that order."
    )


@pytest.mark.only_on(LINUX)
def test_an_egg_info_under_lib64_is_read(site):
    folder = site.scratch / "prefix/lib64/python3.12/site-packages"
    folder.parent.mkdir(parents=True)
    site.folder.rename(folder)
    shutil.rmtree(folder / "good-1.0.dist-info")
    name = site.library(NEW).name
    (folder / "good-1.0.egg-info").mkdir()
    (folder / "good-1.0.egg-info/PKG-INFO").write_text("Name: good\nVersion: 1.0\n")
    (folder / "good-1.0.egg-info/installed-files.txt").write_text(f"../vendor/{name}\n")
    assert wheelkit.doctor(site.scratch / "prefix").wheels[0].findings == ()

    (folder / "vendor" / name).unlink()
    (finding,) = wheelkit.doctor(site.scratch / "prefix").wheels[0].findings
    assert finding.rule == "removed-file"
    assert "of good 1.0" in finding.message


@pytest.mark.only_on(WINDOWS)
@pytest.mark.on_host(LINUX)
def test_doctor_itself_runs_on_windows(site, python):
    def rules_in(*arguments):
        words = ["doctor", "--format=json", *arguments]
        code = f"from wheelkit.cli.main import run_command; run_command({words!r})"
        (report,) = python.run(code, *SITES).succeeded().json["wheels"]
        return [found["rule"] for found in report["findings"] if found["severity"] == "error"]

    assert rules_in(python.path(python.executable)) == []
    assert rules_in(python.path(site.folder)) == []
    (site.folder / "vendor" / site.library(NEW).name).unlink()
    assert rules_in(python.path(site.folder)) == ["removed-file"]
