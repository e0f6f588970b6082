"""The SBOM and licence texts."""

import hashlib
import json
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tests.support.compilers import extension, library
from tests.support.processes import run, tool
from tests.support.summing_libraries import chain, ext, lib, package
from tests.support.targets import LINUX
from tests.support.wheels import build_wheel, unpack, write_files
from wheelkit.host.provenance import distributions
from wheelkit.host.provenance.distributions import apk_owners

pytestmark = pytest.mark.only_on(LINUX)

SBOM = "pkg-1.0.dist-info/sboms/wheelkit.cdx.json"
LICENCES = "pkg-1.0.dist-info/licenses/bundled/"


def sbom(result):
    text = result.members[SBOM].decode()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    return json.loads(text)


def licences(result):
    return {
        n.removeprefix(LICENCES): c for n, c in result.members.items() if n.startswith(LICENCES)
    }


@pytest.fixture
def dep(target):
    return lib(target, "dep", 1)


@pytest.fixture
def stock(target, dep, tmp_path):
    return package(tmp_path, target, ext(target, dep))


def test_library_of_unknown_origin_is_listed_by_its_hash(target, build_machine, tmp_path):
    module, first, second = chain(target)
    theirs = {"pkg-1.0.dist-info/sboms/cargo.json": "{}"}
    stock = package(tmp_path, target, module, files=theirs)
    result = build_machine.repair(stock, add_path=build_machine.host(first, second))
    document, members = sbom(result), sorted(result.actions("bundle"))
    assert [
        (c["bom-ref"], c["name"], c["hashes"][0]["content"]) for c in document["components"]
    ] == [
        (member, each.name, hashlib.sha256(each.read_bytes()).hexdigest())
        for member, each in zip(members, (first, second), strict=True)
    ]
    assert {"ref": members[0], "dependsOn": members[1:]} in document["dependencies"]
    assert theirs.keys() <= result.members.keys()
    assert first.name in result.findings("no-licence-text")[0].message


def test_later_repair_adds_to_the_sbom(target, build_machine, stock, dep):
    once, plug = (
        build_machine.repair(stock, add_path=build_machine.host(dep)).wheel,
        lib(target, "plug", 1),
    )
    twice = build_machine.repair(once, include=plug.name, add_path=build_machine.host(plug))
    assert [each["name"] for each in sbom(twice)["components"]] == [dep.name, plug.name]


def test_dpkg(target, build_machine, tmp_path):
    """Debian 12 lists this library under /lib, where it lies only by way of a link."""
    name = "liblzma.so.5"
    seed = library(target, name, "EXPORT int lzma_version_number(void) { return 0; }")
    caller = """
        IMPORT int lzma_version_number(void);
        EXPORT int run(void) { return lzma_version_number(); }
    """
    result = build_machine.repair(
        package(tmp_path, target, extension(target, caller, links=[seed]))
    )
    (version,) = run([tool("dpkg-query"), "-W", "-f=${Version}", "liblzma5"]).lines
    (component,) = sbom(result)["components"]
    assert (component["name"], component["version"]) == ("liblzma5", version)
    assert component["purl"].startswith("pkg:deb/")
    assert (
        licences(result)["liblzma5/copyright"]
        == Path("/usr/share/doc/liblzma5/copyright").read_bytes()
    )
    assert b"GENERAL PUBLIC LICENSE" in licences(result)["liblzma5/GPL-2"]


def test_rpm(build_machine, stock, dep, tmp_path, monkeypatch):
    host = build_machine.host(dep, **{"TERMS": "the terms"})
    spec = f"""\
Name: lib-dep
Version: 1.2
Release: 3
Summary: A fixture
License: MIT
AutoReqProv: no
%global __os_install_post %nil
%global _build_id_links none
%description
%install
mkdir -p %buildroot{host} && cp {host}/* %buildroot{host}
%files
{host / dep.name}
%license {host}/TERMS
"""
    # Both rpm's database and its work folders are then this test's own.
    macros = f"%_dbpath {tmp_path}/db\n%_topdir {tmp_path}/top\n%_tmppath {tmp_path}\n"
    monkeypatch.setenv("HOME", str(write_files(tmp_path, {"dep.spec": spec, ".rpmmacros": macros})))
    run([tool("rpmbuild"), "-bb", "dep.spec"]).succeeded()
    run([tool("rpm"), "--install", "--justdb", "--nodeps", *tmp_path.rglob("*.rpm")]).succeeded()

    # The package lies in a temporary folder, about which rpm is otherwise not asked.
    monkeypatch.setattr(distributions, "_NEVER_PACKAGED", ())
    result = build_machine.repair(stock, add_path=host)
    (component,) = sbom(result)["components"]
    assert component["purl"].endswith("/lib-dep@1.2-3?arch=x86_64")
    assert component["licenses"] == [{"license": {"name": "MIT"}}]
    assert licences(result) == {"lib-dep/TERMS": b"the terms"}


def test_apk_database(target, tmp_path):
    database = "P:other\nV:1\nF:usr/lib\nR:libother.so\n\n"
    database += (
        "C:Q1=\nP:yaml-cpp\nV:0.8.0-r1\nA:x86_64\nL:MIT\no:yaml\nF:usr/lib\nR:liby.so\nZ:Q1=\n"
    )
    write_files(tmp_path, {"lib/apk/db/installed": database, "usr/share/licenses/yaml/LICENSE": ""})
    ((_, owner),) = apk_owners([tmp_path / "usr/lib/liby.so", tmp_path / "liby.so"], tmp_path)
    assert (owner.name, owner.version, owner.licence) == ("yaml-cpp", "0.8.0-r1", "MIT")
    assert [file.name for file in owner.licence_files] == ["LICENSE"]


def test_pip(target, build_machine, stock, dep, tmp_path):
    info = "dep_libs-1.0.dist-info/licenses"
    files = {
        f"dep/lib/{dep.name}": dep,
        f"{info}/LICENSE": "ours",
        f"{info}/zlib/LICENSE": "zlib's",
    }
    wheel = build_wheel(tmp_path, target, files, name="dep_libs", metadata=["License: MIT"])
    result = build_machine.repair(stock, add_path=unpack(wheel, build_machine.host()) / "dep/lib")
    assert sbom(result)["components"][0]["purl"] == "pkg:pypi/dep-libs@1.0"
    assert licences(result) == {"dep-libs/LICENSE": b"ours", "dep-libs/zlib-LICENSE": b"zlib's"}


def test_conda(python, target, build_machine, tmp_path):
    seed = library(target, "libbz2.so.1.0", "EXPORT int BZ2_bzlibVersion(void) { return 0; }")
    caller = (
        "IMPORT int BZ2_bzlibVersion(void); EXPORT int run(void) { return BZ2_bzlibVersion(); }"
    )
    stock = package(tmp_path, target, extension(target, caller, links=[seed]))
    prefix = python.executable.parents[1]
    result = build_machine.repair(stock, add_path=prefix / "lib")
    assert sbom(result)["components"][0]["purl"].startswith("pkg:conda/bzip2@1.0.")
    assert b"Julian" in licences(result)["bzip2/LICENSE"]
    assert b"://" not in result.members[SBOM]
