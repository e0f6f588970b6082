"""Small libraries of every kind that the editors handle."""

from tests.support.compilers import library
from tests.support.targets import LINUX, LINUX_ARM, MUSL, WINDOWS, WINDOWS_ARM, WINDOWS_X86

TARGETS = (LINUX, LINUX_ARM, MUSL, WINDOWS, WINDOWS_X86, WINDOWS_ARM)


def format_of(target):
    return target.pick(elf="elf", pe="pe")


def provider(target):
    source = "EXPORT int twice(int n) { return 2 * n; } EXPORT int counter = 5;"
    versions = target.pick(elf="V1 { global: twice; };", pe="")
    return library(target, target.library_name("provider"), source, versions=versions)


def importer(target, **options):
    source = """IMPORT int twice(int); IMPORT int counter;
        EXPORT int run(void) { return twice(counter) + 1; }"""
    name = target.library_name("importer")
    return library(target, name, source, links=[provider(target)], **options)
