"""Small programs made of linker and language features.

The module `ext` links `gpu`, which is to be lazy, and `user`. `gpu` links `dep`. Each feature adds
code to some of them, and a function of `ext` whose result shows how the feature behaved. The
package's Python code imports `ext` in one of several ways.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, field

FILES = ("ext", "user", "gpu", "dep")
WEAK = "__attribute__((weak))"


@dataclass
class Program:
    chance: random.Random = field(repr=False)
    is_elf: bool
    # Where gpu and dep are: in the wheel, or on a machine that repair can or cannot see.
    place: str
    # "asked" is repaired with --lazy. Otherwise gpu has the file name of this built-in library.
    kind: str = "asked"
    # The package's __init__.py. It sets `ext`, to None if it carries on without the module.
    caller: str = "from . import ext"
    # Another library of gpu's name is loaded between the import and the first call.
    has_rival: bool = False
    # C text, or C++ if it starts with "//". Each piece is compiled once for all programs.
    code: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    flags: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Code that gpu has once installed, and had not when ext was linked.
    upgrade: list[str] = field(default_factory=list)
    # Further libraries that lie beside gpu, and whether they are there.
    neighbours: dict[str, bool] = field(default_factory=dict)
    calls: list[str] = field(default_factory=list)
    user_is_first: bool = False
    folder: str = "."
    is_inherited: bool = False
    has_init: bool = True

    @property
    def gpu_file(self):
        if self.kind == "asked":
            return "libgpu.so.1" if self.is_elf else "gpu.dll"
        return f"lib{self.kind}.so.12" if self.is_elf else f"{self.kind}64_12.dll"

    def function(self, file, name, body, declarations=""):
        self.code[file].append(f"{declarations}\nEXPORT int {name}(void) {{ {body} }}")

    def observe(self, file, name):
        """Has the module call a function of that file, by way of gpu if it is in dep."""
        if file == "dep":
            self.function("gpu", f"via_{name}", f"return {name}();", f"IMPORT int {name}(void);")
            name = f"via_{name}"
        if file != "ext":
            self.function("ext", f"see_{name}", f"return {name}();", f"IMPORT int {name}(void);")
        self.calls.append(name if file == "ext" else f"see_{name}")

    def some(self, least=1, most=2, among=FILES):
        return self.chance.sample(among, self.chance.randint(least, most))


def callback(program):
    program.code["gpu"].append("EXPORT int apply(int (*f)(int)) { return f(20) + 1; }")
    twice = "IMPORT int apply(int (*)(int)); static int twice(int n) { return 2 * n; }"
    program.function("ext", "called_back", "return apply(twice);", twice)
    program.observe("ext", "called_back")


def constructors(program):
    if any("on_load" in piece for piece in program.code["ext"]):
        return
    for file in program.some(1, 4):
        body = f'void on_load(void) {{ up = 1; say("{file} up\\n"); }}'
        body += f'void on_unload(void) {{ say("{file} down\\n"); }}'
        program.function(file, f"is_up_{file}", "return up;", f"static int up; {body}")
        program.observe(file, f"is_up_{file}")


def early_and_late_calls(program):
    """The module calls gpu as it loads, maybe on another thread, and as the process ends."""
    if any("on_load" in piece for file in ("ext", "gpu") for piece in program.code[file]):
        return
    state = "static int up; void on_load(void) { up = 1; } void on_unload(void) { up = 0; }"
    program.function("gpu", "state", "return up;", state)
    # Only glibc's loader lets a thread run during a constructor, and --lazy would deadlock it.
    on_thread = ["join_thread(start_thread(tell));"] * (program.is_elf and program.kind != "asked")
    early = program.chance.choice(["", "tell();", *on_thread])
    late = program.chance.choice(["", "tell();"])
    tell = 'IMPORT int state(void); void tell(void) { say(state() ? "up\\n" : "down\\n"); }'
    program.code["ext"].append(
        f"{tell} void on_load(void) {{ {early} }} void on_unload(void) {{ {late} }}"
    )
    program.flags["ext"] += ["-Wl,-z,now"] * program.is_elf
    program.observe("gpu", "state")


def opening_by_name(program):
    """A file opens gpu by its bare name, which works once the module has loaded it."""
    if program.kind != "asked":
        file = program.chance.choice(["ext", "user"])
        program.function(file, "finds", f'return open_library("{program.gpu_file}") != 0;')
        program.observe(file, "finds")
        program.calls.insert(0, program.calls.pop())


def rival(program):
    program.has_rival = True


def addresses(program):
    program.function("gpu", "marker", "return 5;")
    compares = program.chance.random() < 0.5
    body = "return f == marker;" if compares else "return f();"
    program.code["gpu"].append(f"int marker(void); EXPORT int given(int (*f)(void)) {{ {body} }}")
    declarations = "IMPORT int marker(void), given(int (*)(void));"
    program.function("ext", "passes", "return given(marker) + marker();", declarations)
    program.observe("ext", "passes")
    if program.is_elf and program.chance.random() < 0.3:
        program.flags["gpu"].append("-Wl,-Bsymbolic-functions")


def variables(program):
    storage = program.chance.choice(["", "__thread "]) if program.is_elf else ""
    program.code["gpu"].append(f"EXPORT {storage}int counter = 3;")
    program.function("gpu", "bump", "return ++counter;", f"extern {storage}int counter;")
    program.observe("gpu", "bump")
    if program.chance.random() < 0.3:
        program.function("ext", "peek", "return counter;", f"IMPORT {storage}int counter;")
        program.observe("ext", "peek")


def passed_on(program):
    """A forwarder on Windows, and a filter elsewhere."""
    file, is_there = program.chance.choice(["gpu", "user"]), program.chance.random() < 0.8
    if file == "gpu" and program.place == "unseen" and not program.is_elf:
        return
    program.neighbours["back"] = is_there
    program.function("back", "real", "return 77;")
    if program.is_elf:
        program.function(file, "real", "return -1;")
        kind = program.chance.choice(["filter", "auxiliary"])
        program.flags[file].append(f"-Wl,--{kind}=libback.so.1")
    else:
        program.flags[file].append("-export:real=back.real")
    program.observe(file, "real")


def interposition(program):
    """Several files define one name. Nothing can show that of a library that is not seen."""
    is_data = program.chance.random() < 0.3
    for file in program.some(1, 3, FILES[:2] * 2 if program.place == "unseen" else FILES):
        weak = WEAK * (program.chance.random() < 0.4)
        value = 10 + FILES.index(file)
        rest = f" = {value};" if is_data else f"(void) {{ return {value}; }}"
        if not any(" setting" in piece for piece in program.code[file]):
            program.code[file].append(f"{weak} EXPORT int setting{rest}")
    call = "" if is_data else "()"
    for file in program.some(1, 2, FILES[:2] if program.place == "unseen" else FILES):
        declaration = f"IMPORT int setting{call and '(void)'};"
        program.function(file, f"reads_{file}", f"return setting{call};", declaration)
        program.observe(file, f"reads_{file}")


def inline_functions(program):
    """C++ leaves a copy in each file, which must not keep a library eager."""
    declarations = '// C++\n__attribute__((noinline, visibility("default"))) inline int same()'
    declarations += " { static int calls; return ++calls; }"
    for file in program.some(2, 3):
        program.function(file, f"inline_{file}", "return same();", declarations)
        program.observe(file, f"inline_{file}")


def borrowing(program):
    """A file uses a function without linking its library."""
    user, provider = program.chance.choice([("user", "gpu"), ("user", "dep"), ("ext", "dep")])
    weak, name = WEAK * (program.chance.random() < 0.5), "extra"
    if program.kind != "asked":
        # The catalog knows a built-in library's functions by their names.
        user, provider, name = "user", "gpu", program.kind.removesuffix("rt") + "Extra"
    program.function(provider, name, "return 9;")
    body = f"return {name} ? {name}() : -9;" if weak else f"return {name}();"
    program.function(user, "borrows", body, f"{weak} IMPORT int {name}(void);")
    program.observe(user, "borrows")


def versions(program):
    """The installed library has versions that the one at link time had not, or has more."""
    program.code["gpu:linked"].append("EXPORT int aged(void) { return 0; }")
    kept = program.chance.choice([("@V1", "@@V2"), ("@@V1",), ("@@V2",), ("@V1",)])
    for number, version in enumerate(kept, 1):
        program.upgrade.append(
            f'__asm__(".symver aged_{number}, aged{version}");'
            f"EXPORT int aged_{number}(void) {{ return {number}; }}"
        )
    program.flags["gpu:installed"].append("V1 { global: aged; }; V2 { global: aged; } V1;")
    if program.chance.random() < 0.5:
        program.flags["gpu:linked"].append("V1 { global: aged; };")
    program.observe("gpu", "aged")


def exceptions(program):
    thrown = program.chance.choice(["std::runtime_error", "Own"])
    declarations = "// C++\n#include <stdexcept>\n"
    declarations += 'struct __attribute__((visibility("default"))) Own { Own(const char *) {} };'
    program.function("gpu", "fails", f'throw {thrown}("no");', declarations)
    body = f"try {{ return fails(); }} catch (const {thrown} &) {{ return 8; }}"
    program.function("ext", "catches", body, f"{declarations} IMPORT int fails(void);")
    program.observe("ext", "catches")
    for file in program.some(0, 1, ["ext", "gpu"]):
        program.flags[file] += ["-static-libstdc++", "-static-libgcc"]


def opening(program):
    """gpu opens its neighbour by name, which only an inherited run path finds."""
    program.neighbours["plugin"] = True
    program.function("plugin", "unused", "return 0;")
    program.function("gpu", "opens", 'return open_library("libplugin.so.1") != 0;')
    program.observe("gpu", "opens")


def unloadable(program):
    file = program.chance.choice(["ext", "user"])
    fault = program.chance.choice(
        ["init", "nodlopen", "tls", "undefined"] if program.is_elf else ["init"]
    )
    program.has_init = fault != "init"
    program.flags[file] += ["-Wl,-z,nodlopen"] * (fault == "nodlopen")
    if fault == "tls":
        size = program.chance.choice([16, 1 << 16])
        model = '__attribute__((tls_model("initial-exec")))'
        program.function(
            file, "local", "return ++block[1];", f"static __thread char block[{size}] {model};"
        )
    if fault == "undefined":
        program.function(file, "dangles", "return nowhere();", "IMPORT int nowhere(void);")


# GPU stands for the library's file name.
CALLERS = [
    "from . import ext",
    "try: from . import ext\nexcept ImportError: ext = None",
    "import contextlib\next = None\nwith contextlib.suppress(ImportError): import pkg.ext as ext",
    "import importlib\nfor name in ('.ext', '.cpu'):\n"
    " try: ext = importlib.import_module(name, __name__); break\n except ImportError: ext = None",
    "def load(): from . import ext; return ext\ndef attempt(function):\n"
    " try: return function()\n except Exception: return None\nchosen = attempt(load)\next = chosen",
    "try: from . import ext\nexcept ImportError:\n print('again')\n"
    " try: from . import ext\n except ImportError: ext = None\ntype Newer = int",
    "import ctypes\nfrom . import ext\nprint(ctypes.CDLL('GPU').plain_gpu())",
]
EVERYWHERE = (
    *(callback, constructors, addresses, variables, passed_on),
    *(early_and_late_calls, opening_by_name, rival),
)
ELF_ONLY = (interposition, inline_functions, borrowing, versions, exceptions, opening)
# The built-in libraries have plain C interfaces, which wheelkit counts on.
ONLY_IF_ASKED = (addresses, passed_on, interposition, inline_functions, exceptions)


def generate(seed: int, is_elf: bool) -> Program:
    chance = random.Random(f"{is_elf}-{seed}")
    program = Program(chance, is_elf, chance.choice(["wheel", "wheel", "host", "unseen"]))
    program.user_is_first, program.is_inherited = chance.random() < 0.5, chance.random() < 0.5
    program.folder = chance.choice([".", "lib"]) if is_elf else "."
    program.kind = chance.choice(["asked", "asked", "cudart", "cublas"])
    if program.kind != "asked":
        program.caller = chance.choice(CALLERS).replace("GPU", program.gpu_file)
    for file in FILES[1:]:
        program.function(file, f"plain_{file}", f"return {FILES.index(file)};")
        program.observe(file, f"plain_{file}")
    possible = [*EVERYWHERE, *ELF_ONLY * is_elf]
    if program.kind != "asked":
        possible = [feature for feature in possible if feature not in ONLY_IF_ASKED]
    features = chance.sample(possible, chance.randint(1, 3))
    for feature in (*features, *[unloadable] * (chance.random() < 0.12)):
        feature(program)
    return program
