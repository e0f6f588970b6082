"""What gets into the scratch environment, and what stays out."""

import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.execution.running import check_run, pure_wheel
from tests.support.targets import HOST
from tests.support.wheels import build_system, build_wheel, write_files

natively = pytest.mark.only_on(HOST)
INSTALLED = """
from importlib.metadata import distributions
print(*sorted(f"{each.name}=={each.version}" for each in distributions()))
"""


def _release(index, name, version, *requirements):
    info = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {each}" for each in requirements]
    index.mkdir(exist_ok=True)
    path = index / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "\n".join(lines) + "\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def test_markers_are_the_targets_and_gpu_wheels_stay_out(python, target, tmp_path):
    index = tmp_path / "index"
    for name in "on_windows", "on_linux", "wanted", "nvidia_cublas_cu12":
        _release(index, name, "1")
    markers = ["on-windows; os_name == 'nt'", "on-linux; platform_system == 'Linux'"]
    extras = ["wanted; extra == 'a'", "absent; extra == 'b'", "absent; python_version != '3.12'"]
    _release(index, "middle", "1", *markers, *extras, "nvidia-cublas-cu12", "pkg")
    wheel = pure_wheel(tmp_path, "", "middle[a]", "cuda-toolkit[cufft]", "absent; extra == 'x'")

    (installed,) = check_run(wheel, python, INSTALLED, index=index).lines

    system = target.pick(elf="on_linux", pe="on_windows")
    assert installed == f"middle==1 {system}==1 pkg==1.0 wanted==1"


@natively
def test_an_older_release_is_taken_when_the_newest_conflicts(python, target, tmp_path):
    index = tmp_path / "index"
    _release(index, "a", "2", "b>=2")
    _release(index, "a", "1", "b")
    for version in "1", "2":
        _release(index, "b", version)

    checked = check_run(pure_wheel(tmp_path, "", "a", "b<2"), python, INSTALLED, index=index)

    assert checked.lines == ["a==1 b==1 pkg==1.0"]


@natively
def test_a_requirement_may_be_a_url_or_an_sdist(python, target, tmp_path):
    linked = _release(tmp_path / "elsewhere", "linked", "1")
    built = _release(tmp_path / "elsewhere", "built", "1")
    backend = f"import shutil\ndef build_wheel(to, *_, **__):\n shutil.copy({str(built)!r}, to)\n"
    files = {
        "backend.py": f"{backend} return {built.name!r}",
        "pyproject.toml": build_system(),
    }
    with tarfile.open(tmp_path / "built-1.tar.gz", "w:gz") as sdist:
        sdist.add(write_files(tmp_path / "source", files), "built-1")
    wheel = pure_wheel(tmp_path / "dist", "", "built", f"linked @ {linked.as_uri()}")

    checked = check_run(wheel, python, INSTALLED, index=tmp_path)

    assert checked.lines == ["built==1 linked==1 pkg==1.0"]


@natively
@pytest.mark.parametrize(
    ("requirement", "said"),
    [
        ("absent>=2", "pkg requires absent>=2, but pip says: No matching distribution"),
        ("not a requirement", "has the invalid requirement 'not a requirement'"),
    ],
)
def test_a_failed_install_is_a_finding(python, target, tmp_path, requirement, said):
    checked = check_run(pure_wheel(tmp_path, "", requirement), python)

    assert said in checked.only("install-failed")["message"]
    assert (checked.execution["executed"], checked.execution["outcome"]) == (False, None)


def test_nothing_of_the_host_is_importable(tmp_path):
    write_files(Path.cwd(), {"in_cwd.py": ""})
    elsewhere = write_files(tmp_path / "path", {"on_path.py": ""})
    probe = "from importlib.util import find_spec as f; "
    probe += "print([n for n in ('pkg', 'in_cwd', 'on_path', 'pytest', 'wheelkit') if f(n)])"
    # For a bare name, Windows looks beside the venv's base interpreter before it looks on PATH.
    child = f"subprocess.run([shutil.which('python'), '-c', {probe!r}], check=True)"
    code = f"{probe}\nimport shutil, subprocess; {child}"

    checked = check_run(pure_wheel(tmp_path), None, code, env={"PYTHONPATH": elsewhere})

    assert checked.lines == ["['pkg']", "['pkg']"]


def test_the_top_level_packages_are_imported(tmp_path):
    imported = ["a/__init__.py", "single.py", "ns/inner/__init__.py", "pkg-1.0.data/purelib/d.py"]
    others = ["a/sub.py", "ns/inner/sub/__init__.py", "tests/__init__.py", "pkg.libs/x.py"]
    files = dict.fromkeys([*imported, *others], "print(__name__)")

    checked = check_run(build_wheel(tmp_path, "py3-none-any", files))

    assert checked.lines == ["a", "d", "ns.inner", "single"]
