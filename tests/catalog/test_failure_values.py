"""What repaired modules get from calls that callers do not expect to fail."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from wheelkit.catalog import load_catalog
from wheelkit.core.errors import UsageError
from wheelkit.proxy.failure import Failure, NullObject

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
def test_a_plugin_registers_itself_with_or_without_tensorrt(bench, python, target, getter):
    def cpp(name, text):
        (bench.folder / name).write_text(f'#include "fixture.h"\n#define GETTER {getter}\n{text}')
        return bench.folder / name

    name = target.pick(elf="libnvinfer.so.10", pe="nvinfer_10.dll")
    tensorrt = library(target, name, cpp("tensorrt.cpp", TENSORRT))
    ext = extension(target, cpp("plugin.cpp", PLUGIN), links=[tensorrt])
    site = bench.repair(fakes.package(bench.folder, target, ext)).site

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
