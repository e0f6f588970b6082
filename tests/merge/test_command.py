"""What `merge` refuses, the metadata that it writes, and how the other commands read the result."""

import json
import zipfile
from email import message_from_bytes

import pytest

import wheelkit
from tests.support import merging
from tests.support.cli import wheelkit as command
from tests.support.compilers import extension, library
from tests.support.interpreters import python_for
from tests.support.processes import run
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import build_wheel, pip, read_members
from wheelkit.commands.merged import of_all_builds
from wheelkit.core.errors import UsageError
from wheelkit.report.causes import causes

pytestmark = pytest.mark.on_host(LINUX)


def pair(folder, gpu=None, cpu=None, gpu_metadata=(), cpu_metadata=()):
    return {
        "cu12": merging.build(folder, LINUX, "cu12", gpu, gpu_metadata),
        "cpu": merging.build(folder, LINUX, "cpu", cpu, cpu_metadata),
    }


def metadata_of(result):
    return message_from_bytes(result.members["pkg-1.0.dist-info/METADATA"])


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lambda folder: merging.build(folder, LINUX, "cpu", version="1.1"), "different versions"),
        (lambda folder: merging.build(folder, WINDOWS, "cpu"), "different platforms"),
        (lambda folder: build_wheel(folder, LINUX, {"other/__init__.py": ""}), "in common"),
        (lambda folder: build_wheel(folder, "cp312-cp312-linux_x86_64", {}), "different Pythons"),
    ],
)
def test_wheels_that_are_not_builds_of_one_release_are_refused(tmp_path, other, words):
    wheels = {"cu12": merging.build(tmp_path, LINUX, "cu12"), "cpu": other(tmp_path)}

    finding = merging.refusal(tmp_path, wheels)

    assert finding.rule == "builds-disagree"
    assert words in finding.message


def test_other_python_code_is_refused_but_a_few_lines_are_not(tmp_path):
    def with_lines(count):
        lines = [f"name_{number} = 1\n" for number in range(count)]
        return pair(tmp_path / str(count), {"pkg/api.py": "".join(lines)}, {"pkg/api.py": ""})

    finding = merging.refusal(tmp_path, with_lines(201))

    assert (finding.file, "differs in 201 lines" in finding.message) == ("pkg/api.py", True)
    merging.merge(tmp_path, with_lines(200))


@pytest.mark.parametrize(
    ("member", "named"),
    [
        ("pkg_{}-1.0.data/scripts/tool", "pkg-1.0.data/scripts/tool"),
        ("pkg_{}-1.0.data/data/share/table.txt", "pkg-1.0.data/data/share/table.txt"),
        ("start.pth", "start.pth"),
        ("elsewhere/table.txt", "elsewhere/table.txt"),
    ],
)
def test_a_member_that_cannot_follow_is_named_unless_it_is_equal(tmp_path, member, named):
    gpu, cpu = member.format("cu12"), member.format("cpu")

    finding = merging.refusal(tmp_path, pair(tmp_path, {gpu: "# one"}, {cpu: "# other"}))

    assert (finding.rule, finding.file) == ("cannot-follow", named)
    assert named in merging.merge(tmp_path, pair(tmp_path, {gpu: "# one"}, {cpu: "# one"})).members


def test_entry_points_must_be_equal_and_are_kept(tmp_path):
    def with_scripts(gpu, cpu):
        text = "[console_scripts]\ntool = pkg:{}\n"
        return pair(
            tmp_path,
            {"pkg_cu12-1.0.dist-info/entry_points.txt": text.format(gpu)},
            {"pkg_cpu-1.0.dist-info/entry_points.txt": text.format(cpu)},
        )

    assert "entry_points.txt" in merging.refusal(tmp_path, with_scripts("a", "b")).message
    result = merging.merge(tmp_path, with_scripts("a", "a"))
    assert b"tool = pkg:a" in result.members["pkg-1.0.dist-info/entry_points.txt"]


def test_requirements_that_differ_become_extras(tmp_path):
    def lines(*requirements):
        extras = ["Provides-Extra: ctk", "Provides-Extra: test", "Provides-Extra: all"]
        common = ["numpy >= 1.26", "pytest; extra == 'test'", "rich; extra == 'ctk'"]
        return [*extras, *(f"Requires-Dist: {each}" for each in (*common, *requirements))]

    gpu = lines(
        "nvidia-nccl-cu12; sys_platform == 'linux' or os_name == 'nt'",
        "nvidia-cublas-cu12; extra == 'ctk'",
        "pkg-cu12[ctk,test]; extra == 'all'",
    )
    cpu = lines("pkg_cpu[ctk,test]; extra == 'all'")

    metadata = metadata_of(merging.merge(tmp_path, pair(tmp_path, None, None, gpu, cpu)))

    assert metadata["Name"] == "pkg"
    assert set(metadata.get_all("Requires-Dist")) == {
        "numpy>=1.26",
        'pytest; extra == "test"',
        'rich; extra == "ctk"',
        'nvidia-nccl-cu12; (sys_platform == "linux" or os_name == "nt") and extra == "cu12"',
        'nvidia-cublas-cu12; extra == "cu12"',
        'nvidia-cublas-cu12; extra == "cu12-ctk"',
        'rich; extra == "cu12-ctk"',
        'pkg[cu12]; extra == "cu12-ctk"',
        'pkg[cu12-ctk,test]; extra == "cu12-all"',
        'pkg[cu12]; extra == "cu12-all"',
        'pkg[ctk,test]; extra == "cpu-all"',
        'pkg[cpu]; extra == "cpu-all"',
    }
    extras = {"cu12", "cpu", "test", "ctk", "cu12-ctk", "cu12-all", "cpu-all"}
    assert set(metadata.get_all("Provides-Extra")) == extras


def test_added_gpu_requirements_go_into_the_labels_extra(tmp_path):
    result = merging.merge(tmp_path, pair(tmp_path), add_gpu_requirements=True, lazy="cublas")

    (requirement,) = metadata_of(result).get_all("Requires-Dist")
    assert requirement.startswith("nvidia-cublas-cu12")
    assert requirement.endswith('extra == "cu12"')
    assert [f for f in result.report.findings if f.severity != "note"] == []


def test_likely_mistakes_get_a_warning(tmp_path):
    wheels = pair(tmp_path, cpu_metadata=["Requires-Dist: openblas"])

    result = merging.merge(tmp_path, {"cpu": wheels["cpu"], "cu13": wheels["cu12"]})

    order, requirement, label = (each.message for each in result.findings("doubtful-merge"))
    assert "chosen before cu13" in order
    assert "will not bring openblas" in requirement
    assert "links CUDA 12, though its label says 13" in label


def test_a_merged_wheel_is_neither_merged_nor_repaired_again(tmp_path):
    wheels = pair(tmp_path)
    merged = merging.merge(tmp_path / "first", wheels).wheel

    assert "merged wheel already" in merging.refusal(tmp_path, wheels | {"cu12": merged}).message
    assert wheelkit.repair(merged, tmp_path / "again").exit_code == 1


def test_bad_arguments_are_usage_errors(tmp_path):
    wheels = pair(tmp_path)

    with pytest.raises(UsageError, match="cannot be a build's label"):
        merging.attempt(tmp_path, {"CU/12": wheels["cu12"], "cpu": wheels["cpu"]})
    with pytest.raises(UsageError, match="only one build"):
        merging.attempt(tmp_path, {"cpu": wheels["cpu"]})
    with pytest.raises(UsageError, match="every wheel has the label a"):
        merging.attempt(tmp_path, [f"a={wheel}" for wheel in wheels.values()])
    assert "--name" in merging.attempt(tmp_path, wheels, name=None).error.fix


def test_the_command_merges_folders_and_the_others_judge_every_build(tmp_path):
    pair(tmp_path)
    done = command("merge", "--name", "Pkg", "cu12=cu12", "cpu=cpu", "-w", "out", cwd=tmp_path)
    (wheel,) = (tmp_path / "out").iterdir()

    (shown,) = wheelkit.show(wheel).wheels
    code = "import pkg; print(pkg.c.build())"
    (checked,) = wheelkit.check(wheel, run_code=code, private_index=True).wheels

    assert "needs CUDA 12" in done.succeeded().stdout
    modules = [binary.path for binary in shown.binaries if binary.role == "module"]
    assert modules == ["pkg/.build-cpu-ext.native", "pkg/.build-cu12-ext.native"]
    assert "cu12 (CUDA 12) and cpu (no GPU)" in shown.findings[0].message
    assert shown.findings[0].rule == "merged-wheel"
    assert (checked.exit_code, checked.execution.output) == (0, "cu12: 12\ncpu: 0\n")


def test_check_finds_a_fault_in_any_build_and_a_lost_file(tmp_path):
    absent = library(LINUX, "libabsent.so", "EXPORT int f(void) { return 0; }")
    source = "IMPORT int f(void); EXPORT int g(void) { return f(); }"
    broken = extension(LINUX, source, links=[absent]).read_bytes()
    result = merging.merge(tmp_path, pair(tmp_path))

    def checked(changes):
        files = {k: v for k, v in (result.members | changes).items() if v is not None}
        kept = {
            k: v for k, v in files.items() if not k.endswith(("/RECORD", "/WHEEL", "/METADATA"))
        }
        (report,) = wheelkit.check(
            build_wheel(tmp_path / "x", LINUX, kept), private_index=True
        ).wheels
        return [finding for finding in report.findings if finding.severity == "error"]

    (fault,) = checked({"pkg/.build-cpu-ext.native": broken})
    (lost,) = checked({"pkg/.build-cu12-ext.native": None})
    (damaged,) = checked({"pkg-1.0.dist-info/wheelkit-builds.json": json.dumps([])})

    assert (fault.rule, fault.file) == ("missing-library", "pkg/.build-cpu-ext.native")
    assert fault.message.startswith("In the build cpu: ")
    assert lost.file == "pkg/.build-cu12-ext.native"
    assert "wheelkit-builds.json is damaged" in damaged.message


def test_run_passes_a_sound_merge(tmp_path):
    report = merging.attempt(tmp_path, pair(tmp_path), run_code=merging.WHICH)

    assert (report.exit_code, report.execution.output) == (0, "cu12: 12\ncpu: 0\n")
    assert "run-changed" not in [finding.rule for finding in report.findings]


def test_run_refuses_a_merge_that_makes_a_build_worse(tmp_path):
    init = "import os; assert os.path.isfile(os.path.dirname(__file__) + '/e' + 'xt.abi3.s' + 'o')"
    wheels = pair(tmp_path, {"pkg/__init__.py": init}, {"pkg/__init__.py": init})

    assert "AssertionError" in merging.refusal(tmp_path, wheels, run=True).message


@pytest.mark.large
def test_pip_installs_a_companion_by_its_extra_and_uninstalls_every_file(tmp_path):
    result = merging.merge(tmp_path, pair(tmp_path), split=True)
    run([python_for(LINUX).executable, "-m", "venv", "--without-pip", tmp_path / "env"]).succeeded()
    python = tmp_path / "env/bin/python"
    (site,) = (tmp_path / "env").glob("lib/python3.12/site-packages")
    main, companion = (set(read_members(wheel)) for wheel in result.outputs)

    options = ["--no-index", "--find-links", tmp_path / "wheelhouse"]
    run(pip("--python", python, "install", *options, "pkg[cu12]")).succeeded()
    outcome = run(
        [python, "-c", merging.WHICH], env={"WHEELKIT_BUILD": "cu12"}, cwd=tmp_path / "env"
    )
    run(pip("--python", python, "uninstall", "--yes", "pkg", "pkg-build-cu12")).succeeded()

    assert outcome.lines == ["12"]
    assert main.isdisjoint(companion)
    assert [path for path in site.rglob("*") if path.is_file()] == []


@pytest.mark.large
def test_the_output_is_reproducible(tmp_path):
    wheels = pair(
        tmp_path, {"pkg/a.txt": "1", "pkg/b.py": "x=1"}, {"pkg/a.txt": "2", "pkg/c.py": ""}
    )
    arguments = ["merge", "--name", "pkg", *(f"{label}={path}" for label, path in wheels.items())]

    # Each process orders its sets differently.
    for folder in "ab":
        command(*arguments, "-w", tmp_path / folder).succeeded()

    (first,), (second,) = ((tmp_path / folder).iterdir() for folder in "ab")
    assert first.read_bytes() == second.read_bytes()
    assert zipfile.ZipFile(first).testzip() is None


def test_code_that_no_layout_serves_is_refused_unless_that_is_waived(tmp_path):
    init = """
import os
SITE = os.path.dirname(os.path.dirname(__file__))
OWN, THEIRS = os.path.join(SITE, "pkg", "data.txt"), os.path.join(SITE, "nvidia", "cublas")
"""
    gpu, cpu = ({"pkg/__init__.py": init, "pkg/data.txt": text} for text in "ab")
    wheels = pair(tmp_path, gpu, cpu)

    finding = merging.refusal(tmp_path, wheels)

    assert (finding.rule, finding.file) == ("cannot-follow", "pkg/__init__.py")
    assert "pkg/data.txt differs" in finding.message
    merging.merge(tmp_path, wheels, ignore=["cannot-follow:pkg/__init__.py"])


def test_a_wheel_over_the_limit_is_not_delivered(tmp_path):
    finding = merging.refusal(tmp_path, pair(tmp_path), max_size="1kB")

    assert (finding.rule, "--split" in finding.fix) == ("over-max-size", True)


def test_a_missing_library_is_advised_by_the_extra_that_already_has_it(tmp_path):
    stated = ["Provides-Extra: cu12", "Requires-Dist: nvidia-cublas-cu12; extra == 'cu12'"]
    site = merging.merge(tmp_path, pair(tmp_path, gpu_metadata=stated), gpu_extra="gpu").site

    code = "import pkg; pkg.c.gpu()"
    outcome = merging.run_on(python_for(LINUX), site, code, WHEELKIT_BUILD="cu12")

    assert 'pip install "pkg[cu12]"' in outcome.stderr


def test_the_builds_findings_about_one_file_are_not_folded_together():
    def warning(supplier):
        message = f"pkg/ext.so needs libown.so, which {supplier} may supply."
        chain = ("pkg/ext.so", "libown.so")
        return wheelkit.Finding("left-external", "warning", "pkg/ext.so", message, chain=chain)

    findings = of_all_builds({"cu13": [warning("own-cu13")], "cu12": [warning("own-cu12")]})

    assert [cause.first for cause in causes(findings)] == findings


def test_the_summary_names_the_extras_that_users_need(tmp_path):
    gpu_metadata = ["Provides-Extra: fast", "Requires-Dist: helper; extra == 'fast'"]
    wheels = pair(tmp_path, gpu_metadata=gpu_metadata)

    actions = merging.attempt(tmp_path, wheels, split=True).actions

    assert wheelkit.Action("extra", "cu12", "brings pkg-build-cu12") in actions
    renamed = [action.subject for action in actions if action.kind == "renamed-extra"]
    assert renamed == ["fast is now cu12-fast"]
