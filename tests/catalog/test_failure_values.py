"""What repaired modules get from calls that callers do not expect to fail."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from wheelkit.catalog import load_catalog
from wheelkit.core.errors import UsageError
from wheelkit.proxy.failure import Failure, NullObject, Write

CATALOG = load_catalog()

TENSORRT = """
static void *methods[3];
static bool add(void *, const char *) { return true; }
EXPORT void *GETTER() {
    static void *object = methods;
    methods[1] = methods[2] = (void *)add; // a destructor has one slot or two
    return &object;
}
"""
# As REGISTER_TENSORRT_PLUGIN does, and a plugin that deregisters at exit.
PLUGIN = """
struct Registry { virtual ~Registry() = 0; virtual bool add(const char *) = 0; };
IMPORT Registry *GETTER();
static int registered = -1;
void on_load() { registered = GETTER()->add("plugin"); }
void on_unload() { GETTER()->add("plugin"); say("unloaded\\n"); }
EXPORT int run() { return registered; }
"""


@pytest.mark.parametrize("getter", ["getPluginRegistry", "getBuilderPluginRegistry", "getLogger"])
def test_a_plugin_registers_itself_with_or_without_tensorrt(build_machine, python, target, getter):
    def cpp(name, text):
        (build_machine.folder / name).write_text(
            f'#include "fixture.h"\n#define GETTER {getter}\n{text}'
        )
        return build_machine.folder / name

    name = target.pick(elf="libnvinfer.so.10", pe="nvinfer_10.dll")
    tensorrt = library(target, name, cpp("tensorrt.cpp", TENSORRT))
    ext = extension(target, cpp("plugin.cpp", PLUGIN), links=[tensorrt])
    site = build_machine.repair(fakes.package(build_machine.folder, target, ext)).site

    absent = python.run(fakes.RUN, site)
    assert (absent.status, absent.lines) == (0, ["0", "unloaded"])
    assert name in absent.stderr
    present = python.run(fakes.RUN, site, env=fakes.found_in(tensorrt))
    assert (present.status, present.lines) == (0, ["1", "unloaded"])


@pytest.mark.parametrize("name", ["tensorrt", "tensorrt-lean", "tensorrt-dispatch"])
def test_only_tensorrts_factories_give_null(name):
    tensorrt = CATALOG.named(name)
    for symbol in ("getSafePluginRegistry", "getBuilderSafePluginRegistry"):
        assert tensorrt.failure(symbol) == Failure(NullObject())
    assert tensorrt.failure("createInferRuntime_INTERNAL") == Failure(0)


def acme_returning(result):
    entry = {"files": "acme.dll", "on-missing": {"acme_get": {"returns": result}}}
    return load_catalog({"acme": entry}).named("acme")


def test_no_object_serves_where_methods_pop_their_arguments():
    acme = acme_returning({"object": True})
    assert acme.failure("acme_get", "aarch64") == Failure(NullObject())
    assert acme.failure("acme_get", "i686") is None


@pytest.mark.parametrize("result", [{"object": False}, {"object": 1}, {"object": True, "zeros": 8}])
def test_a_malformed_object_is_refused(result):
    with pytest.raises(UsageError, match=r"on-missing\.acme_get\.returns"):
        acme_returning(result)


def test_the_driver_version_is_0_without_a_runtime(build_machine, python, target):
    cudart = fakes.fake(target, "cudart", "EXPORT int cudaDriverGetVersion(int *v) { return 1; }")
    source = """IMPORT int cudaDriverGetVersion(int *);
        EXPORT int run(void) { int v = 7; return cudaDriverGetVersion(&v) == 0 && v == 0; }"""
    stock = fakes.package(build_machine.folder, target, extension(target, source, links=[cudart]))
    assert python.run(fakes.RUN, build_machine.repair(stock).site).lines == ["1"]


@pytest.mark.parametrize(
    ("name", "symbol", "status", "argument"),
    [
        ("hip", "hipDriverGetVersion", 0, 0),
        ("vulkan", "vkEnumerateInstanceVersion", 0, 0),
        ("vulkan", "vkEnumerateInstanceLayerProperties", 0, 0),
        ("vulkan", "vkEnumerateInstanceExtensionProperties", 0, 1),
        # No version of these means "absent".
        ("cudart", "cudaRuntimeGetVersion", 35, 0),
        ("cuda-driver", "cuDriverGetVersion", 3, 0),
    ],
)
def test_probes(name, symbol, status, argument):
    assert CATALOG.named(name).failure(symbol) == Failure(status, (Write(argument, 0),))


@pytest.mark.parametrize(
    ("stem", "function"), [("rocblas", "rocblas_destroy_handle"), ("rocfft", "rocfft_plan_destroy")]
)
def test_releasing_at_exit_succeeds(build_machine, python, target, stem, function):
    gpu = library(
        target, target.library_name(stem), f"EXPORT int {function}(void *p) {{ return 0; }}"
    )
    source = f"""IMPORT int {function}(void *);
        EXPORT int run(void) {{ return {function}(0); }}
        void on_unload(void) {{ say(run() ? "failed\\n" : "released\\n"); }}"""
    stock = fakes.package(build_machine.folder, target, extension(target, source, links=[gpu]))
    outcome = python.run(fakes.RUN, build_machine.repair(stock).site, env=fakes.found_in(gpu))
    assert outcome.lines == ["0", "released"]


VULKAN_USER = """
typedef int (*function)();
IMPORT function vkGetInstanceProcAddr(void *instance, const char *name);
EXPORT int run(void) {
    unsigned version = 1, layers = 1;
    void *instance;
    vkGetInstanceProcAddr(0, "vkEnumerateInstanceVersion")(&version);
    vkGetInstanceProcAddr(0, "vkEnumerateInstanceLayerProperties")(&layers, 0);
    if (layers || vkGetInstanceProcAddr(0, "vkUnheardOf")) return 1;
    return vkGetInstanceProcAddr(0, "vkCreateInstance")(0, 0, &instance);
}
"""


def test_a_missing_vulkan_loader_hands_out_functions_that_find_no_driver(
    build_machine, python, target
):
    name = target.pick(elf="libvulkan.so.1", pe="vulkan-1.dll")
    loader = library(target, name, "EXPORT void vkGetInstanceProcAddr(void) {}")
    stock = fakes.package(
        build_machine.folder, target, extension(target, VULKAN_USER, links=[loader])
    )
    incompatible_driver = "-9"
    assert python.run(fakes.RUN, build_machine.repair(stock).site).lines == [incompatible_driver]
