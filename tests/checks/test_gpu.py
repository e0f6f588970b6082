"""GPU libraries, drivers, and the proxies that repair leaves."""

import pytest

from tests.support import fakes
from tests.support.checking import findings, severities, trips
from tests.support.compilers import extension, library
from tests.support.small_wheels import BESIDE, BOTH, dep, dep_user, plain
from tests.support.targets import LINUX
from tests.support.wheels import read_members

pytestmark = pytest.mark.parametrize("platform", BOTH, ids=str)
DRIVER = "EXPORT int cuInit(void) { return 0; } EXPORT int cuDriverGetVersion(void) { return 1; }"


def test_an_eager_import(wheels, platform):
    stock = wheels.package(platform, fakes.cublas_caller(platform))

    trips("eager-gpu-import", stock, wheels.repaired(stock))
    assert findings(stock, eager=["cublas"]) == []
    assert findings(wheels.repaired(stock, eager=["cublas"])) == []
    assert severities(stock, "eager-gpu-import", exclude=["cublas"]) == {"error"}


def test_one_eager_helper_undoes_a_lazy_module(wheels, platform):
    cublas = fakes.cublas(platform)
    source = (
        "IMPORT int cublasCreate_v2(size_t *); EXPORT int dep(void) { return cublasCreate_v2(0); }"
    )
    helper = dep(platform, source, links=[cublas])
    ext = extension(
        platform,
        fakes.CUBLAS_CALLER,
        "IMPORT int dep(void); EXPORT int more(void) { return dep(); }",
        links=[helper, cublas],
        ldflags=platform.pick(elf=BESIDE, pe=[]),
    )
    lazy = wheels.repaired(wheels.package(platform, ext, helper))

    found = trips("eager-gpu-import", wheels.edited(lazy, {f"pkg/{helper.name}": helper}), lazy)

    assert found.chain == (f"pkg/{ext.name}", f"pkg/{helper.name}", cublas.name)


@pytest.mark.parametrize(
    ("requirement", "severity"),
    [
        ("nvidia-cublas-cu12", "warning"),
        ("nvidia-cudnn-cu12", "warning"),
        ("cuda-toolkit[cublas]==12.*", "warning"),
        ("torch", "warning"),
        ("nvidia-cublas==13.*", "error"),
        ("nvidia-curand-cu12", "error"),
        ("nvidia-cublas-cu12; platform_machine == 'aarch64'", "error"),
    ],
)
def test_a_requirement_that_supplies_the_library(wheels, platform, requirement, severity):
    metadata = [f"Requires-Dist: {requirement}"]
    wheel = wheels.package(platform, fakes.cublas_caller(platform), metadata=metadata)

    assert severities(wheel, "eager-gpu-import") == {severity}


def test_an_import_that_cannot_be_lazy_is_a_warning(wheels, platform):
    provider = fakes.fake(platform, "cublas", "EXPORT int counter; int counter = 1;")
    source = "IMPORT int counter; EXPORT int run(void) { return counter; }"
    wheel = wheels.package(platform, extension(platform, source, links=[provider]))

    (found,) = findings(wheel)

    assert (found.rule, found.severity) == ("eager-gpu-import", "warning")
    assert "counter" in found.message


def test_a_plugin_is_a_note(wheels, platform):
    name = platform.library_name("plugin")
    plugin = library(platform, name, fakes.CUBLAS_CALLER, links=[fakes.cublas(platform)])

    wheel = wheels.package(platform, plain(platform), plugin)

    assert severities(wheel, "eager-gpu-import") == {"note"}


@pytest.mark.parametrize(
    ("elf", "pe"),
    [
        ("libcuda.so.1", "nvcuda.dll"),
        ("libcuda-1a2b3c4d.so.1", "nvcuda-0123456789abcdef0123456789abcdef.dll"),
        ("libgpu.so", "gpu.dll"),
    ],
)
def test_a_bundled_driver_under_any_name(wheels, platform, elf, pe):
    name = platform.pick(elf=elf, pe=pe)
    others = "".join(f"EXPORT int own{n}(void) {{ return {n}; }}" for n in range(3))
    with_shims = dep(platform, DRIVER + others)

    found = trips(
        "vendored-driver",
        wheels.package(platform, plain(platform), dep(platform, DRIVER, name)),
        wheels.package(platform, plain(platform), with_shims),
    )

    assert found.file == f"pkg/{name}"


def test_a_toolkit_stub(wheels, platform):
    source = 'EXPORT void stub(void) { say("You are running using the stub version of cublas"); }'
    stub = fakes.fake(platform, "cublas", source)

    trips(
        "vendored-driver",
        wheels.package(platform, stub),
        wheels.package(platform, fakes.cublas(platform)),
    )
    unlinked = wheels.package(platform, files={f"pkg/stubs/{stub.name}": stub})
    assert severities(unlinked, "vendored-driver") == {"warning"}


def test_mixed_cuda_majors(wheels, platform):
    def wheel(cudart, *metadata):
        runtime = fakes.fake(platform, cudart, "EXPORT int cudaFree(void *p) { return 0; }")
        source = "IMPORT int cudaFree(void *); EXPORT int more(void) { return cudaFree(0); }"
        links = [fakes.cublas(platform), runtime]
        ext = extension(platform, fakes.CUBLAS_CALLER, source, links=links)
        return wheels.repaired(wheels.package(platform, ext, metadata=metadata))

    right = wheel("cudart", "Requires-Dist: nvidia-cublas-cu12")

    trips("mixed-cuda-majors", wheel("cudart-13"), right, "warning")
    trips(
        "mixed-cuda-majors", wheel("cudart", "Requires-Dist: nvidia-cublas==13.*"), right, "warning"
    )


@pytest.mark.parametrize("part", ["-lazy-", "wheelkit-hook-"])
@pytest.mark.parametrize("damage", ["removed", "moved", "replaced", "truncated"])
def test_a_damaged_proxy_or_hook(wheels, platform, part, damage):
    lazy = wheels.repaired(wheels.package(platform, fakes.cublas_caller(platform)))
    ((member, content),) = (item for item in read_members(lazy).items() if part in item[0])
    changes = {
        "removed": {member: None},
        "moved": {member: None, "elsewhere/" + member.rpartition("/")[2]: content},
        "replaced": {member: dep(platform)},
        "truncated": {member: content[:600]},
    }[damage]

    errors = [f for f in findings(wheels.edited(lazy, changes)) if f.severity == "error"]

    assert {f.rule for f in errors} - {"damaged-binary"} == {"damaged-proxy"}


def test_an_altered_hook(wheels, platform):
    lazy = wheels.repaired(wheels.package(platform, fakes.cublas_caller(platform)))
    hook = {name: data + b"x" for name, data in read_members(lazy).items() if "-hook-" in name}

    trips("damaged-proxy", wheels.edited(lazy, hook), lazy, "warning")


@pytest.mark.parametrize("options", [{}, {"vendor": ["cublas"]}, {"lazy": ["*dep*"]}])
def test_repair_leaves_nothing_to_report(wheels, platform, options):
    cublas, provider = fakes.cublas(platform), dep(platform)
    files = {f"pkg/a/b/other{platform.module_suffix}": dep_user(platform, name="other")}
    tag = "cp310-abi3-linux_x86_64" if platform == LINUX else platform
    stock = wheels.package(tag, fakes.cublas_caller(platform), files=files)
    assert {"eager-gpu-import", "missing-library"} <= {f.rule for f in findings(stock)}

    repaired = wheels.repaired(stock, add_path=[cublas.parent, provider.parent], **options)

    assert findings(repaired) == []
