"""Where a repaired wheel looks for a library, and in which order."""

import shutil

import pytest

from tests.support import fakes
from tests.support.repairing import repair
from tests.support.targets import LINUX, LINUX_ARM, WINDOWS
from tests.support.wheels import unpack


def test_each_place_wins_over_the_later_ones(python, target, tmp_path):
    run_path = target.pick(elf=["-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../run-path"], pe=[])
    stock = fakes.package(tmp_path, target, fakes.cublas_caller(target, ldflags=run_path))
    site = repair(stock, tmp_path).site
    toolkit = target.pick(elf="lib64", pe="bin")
    places = [
        # The loader's own choice. On Windows, Python keeps it from searching PATH.
        *target.pick(elf=[tmp_path / "system", tmp_path / "run-path"], pe=[]),
        tmp_path / "variable",
        fakes.pip_folder(tmp_path / "other-site", target, "cublas"),
        tmp_path / "conda" / target.pick(elf="lib", pe="Library/bin"),
        *target.pick(elf=[], pe=[tmp_path / "system"]),
        tmp_path / "cuda-path" / toolkit,
        tmp_path / "cuda-home" / toolkit,
    ]
    env = {
        "WHEELKIT_LIBRARY_PATH": [tmp_path / "empty", tmp_path / "variable"],
        "CONDA_PREFIX": tmp_path / "conda",
        target.pick(elf="LD_LIBRARY_PATH", pe="PATH"): tmp_path / "system",
        "CUDA_PATH": tmp_path / "cuda-path",
        "CUDA_HOME": tmp_path / "cuda-home",
    }
    for answer, place in enumerate(places, 101):
        fakes.place(place, fakes.cublas(target, answer))

    def result(**options):
        return python.run(fakes.RUN, site, tmp_path / "other-site", env=env, **options).lines

    assert result(preload=[fakes.cublas(target, 100)]) == ["100"]
    for answer, place in enumerate(places, 101):
        assert result() == [str(answer)], place
        shutil.rmtree(place)
    assert result() == [fakes.NO_CUBLAS]


def test_current_folder_is_never_searched(python, target, cublas_package, tmp_path):
    fakes.place(tmp_path, fakes.cublas(target))
    # An empty entry in a list of folders traditionally means the current one.
    separator = target.pick(elf=":", pe=";")
    env = {"WHEELKIT_LIBRARY_PATH": separator, "CUDA_PATH": "", "CONDA_PREFIX": ""}
    outcome = python.run(fakes.RUN, cublas_package.site, env=env, cwd=tmp_path)
    assert outcome.lines == [fakes.NO_CUBLAS]


def test_only_the_exact_file_name_is_taken(python, target, cublas_package, tmp_path):
    for name in target.pick(elf=("libcublas.so", "libcublas.so.13"), pe=("cublas64_13.dll",)):
        shutil.copy(fakes.cublas(target), tmp_path / name)
    outcome = python.run(fakes.RUN, cublas_package.site, env={"WHEELKIT_LIBRARY_PATH": tmp_path})
    assert outcome.lines == [fakes.NO_CUBLAS]


def test_damaged_copy_does_not_end_the_search(python, target, cublas_package, tmp_path):
    cublas = fakes.cublas(target)
    (tmp_path / cublas.name).write_text("an interrupted download")
    env = {"WHEELKIT_LIBRARY_PATH": [tmp_path, cublas.parent]}
    assert python.run(fakes.RUN, cublas_package.site, env=env).lines == ["100"]


@pytest.mark.only_on(WINDOWS)
def test_folder_from_add_dll_directory_is_searched(python, target, cublas_package):
    added = python.path(fakes.cublas(target).parent)
    code = f"import os; os.add_dll_directory({added!r}); {fakes.RUN}"
    assert python.run(code, cublas_package.site).lines == ["100"]


@pytest.mark.parametrize("name", ["plain", "größe 数据 🚀", "/".join(["long" * 20] * 4)], ids=len)
def test_nvidia_wheel_is_found_on_any_sys_path_entry(
    python, target, cublas_package, tmp_path, name
):
    fakes.place(fakes.pip_folder(tmp_path / name, target, "cublas"), fakes.cublas(target))
    sites = cublas_package.site, tmp_path / "absent", tmp_path / name
    assert python.run(fakes.RUN, *sites).lines == ["100"]

    # Without the GIL the hook cannot read sys.path, and relies on its copy from the import.
    assert python.run("import pkg; print(pkg.without_gil.run())", *sites).lines == ["100"]


def test_nvidia_wheel_beside_the_package_needs_no_import(python, target, cublas_package, tmp_path):
    site = unpack(cublas_package.wheel, tmp_path / "größe 数据")
    fakes.place(fakes.pip_folder(site, target, "cublas"), fakes.cublas(target))
    assert python.run(fakes.RUN, site).lines == ["100"]

    module = python.path(site / fakes.module_path(target))
    assert python.run(f"import ctypes; print(ctypes.CDLL({module!r}).run())").lines == ["100"]


@pytest.mark.only_on(LINUX, LINUX_ARM)
def test_changing_folder_after_a_relative_import_is_harmless(
    python, target, cublas_package, tmp_path
):
    site = unpack(cublas_package.wheel, tmp_path / "site")
    fakes.place(fakes.pip_folder(site, target, "cublas"), fakes.cublas(target))
    code = f"""
        import ctypes, os
        module = ctypes.CDLL("site/{fakes.module_path(target)}")
        os.chdir("/")
        print(module.run())
    """
    assert python.run(code, cwd=tmp_path).lines == ["100"]


def test_trace_shows_the_symbol_the_places_and_the_choice(python, target, cublas_package, tmp_path):
    cublas = fakes.cublas(target)
    env = {"WHEELKIT_TRACE": "1", "WHEELKIT_LIBRARY_PATH": [tmp_path, cublas.parent]}
    outcome = python.run(fakes.RUN, cublas_package.site, env=env)
    assert outcome.lines == ["100"]
    assert outcome.stderr.startswith("wheelkit: ")
    for fact in ("cublasCreate_v2", python.path(tmp_path), python.path(cublas)):
        assert fact in outcome.stderr


def test_setting_the_library_path_after_a_failure_is_enough(python, target, cublas_package):
    folder = python.path(fakes.cublas(target).parent)
    code = f"{fakes.RUN}; import os; os.environ['WHEELKIT_LIBRARY_PATH'] = {folder!r}; {fakes.RUN}"
    assert python.run(code, cublas_package.site).lines == [fakes.NO_CUBLAS, "100"]


@pytest.mark.only_on(WINDOWS)
def test_a_dll_folder_added_only_for_the_import_is_remembered(python, target, cublas_package):
    code = f"""
        import os
        with os.add_dll_directory({python.path(fakes.cublas(target).parent)!r}):
            import pkg
        print(pkg.c.run())
    """
    for site in (cublas_package.stock_site, cublas_package.site):
        assert python.run(code, site).lines == ["100"]
