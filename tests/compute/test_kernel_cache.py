"""The disk cache of a kernel is used until something that is compiled into it changes."""

import importlib
import os
import subprocess
import sys
from operator import attrgetter

import numba
import pytest

from measurand.compute import kernel, lean_kernel, subroutine

HEADER = """
import collections, enum, numba, numba.extending, numpy as np
from measurand.compute import instruction, kernel, subroutine
"""
INTRINSIC = """
@numba.extending.intrinsic
def get_value(typing_context):
    return numba.int64(), lambda context, *_: context.get_constant(numba.int64, VALUE)
"""
INSTRUCTION = """
@instruction("int64")
def get_value(context, *_):
    from cached_package.constants import NUMBER
    return context.get_constant(numba.int64, NUMBER)
"""
OVERLOAD = """
def get_value(): ...
numba.extending.overload(get_value)(lambda: lambda: VALUE)
"""
FIELDS = "Pair = collections.namedtuple('Pair', 'a b' if VALUE == 1 else 'b a')\n"
# The source of the helper module, and an expression that evaluates to VALUE in the kernel.
CASES = {
    "kernel": ("get_value = kernel(lambda: VALUE)", "get_value()"),
    "module_attribute": ("get_value = kernel(lambda: VALUE)", "cached_package.helper.get_value()"),
    "transitive_constant": (
        "from .constants import NUMBER\nget_value = subroutine(lambda: NUMBER)",
        "get_value()",
    ),
    "default": ("get_value = numba.njit(lambda value=VALUE: value)", "get_value()"),
    "closure": ("get_value = (lambda value: kernel(lambda: value))(VALUE)", "get_value()"),
    "jitable": ("get_value = numba.extending.register_jitable(lambda: VALUE)", "get_value()"),
    "ufunc": ("get_value = numba.vectorize(lambda x: x * VALUE)", "get_value(1)"),
    "overload": (OVERLOAD, "get_value()"),
    "intrinsic": (INTRINSIC, "get_value()"),
    "instruction": (INSTRUCTION, "get_value()"),
    "array": ("TABLE = np.zeros(2000, int); TABLE[1000] = VALUE", "TABLE[1000]"),
    "enum": ("class Level(enum.IntEnum):\n    LOW = VALUE", "Level.LOW.value"),
    "named_tuple": (FIELDS, "Pair(1, 2).a"),
    "named_tuple_argument": (FIELDS + "ARGUMENT = (Pair(1, 2),)", "argument[0].a"),
}


def write_package(directory, case, value):
    helper, expression = CASES[case]
    package = directory / "cached_package"
    package.mkdir(exist_ok=True)
    (package / "constants.py").write_text(f"NUMBER = {value}")
    (package / "helper.py").write_text(
        f"{HEADER}ARGUMENT = 0\n{helper}".replace("VALUE", str(value))
    )
    (package / "main.py").write_text(
        "import cached_package.helper\nfrom cached_package.helper import *\n"
        f"@kernel\ndef run(argument):\n    return {expression}\n"
    )


@pytest.fixture
def run_package(tmp_path, monkeypatch):
    """Reimport the package, and return the kernel's result and its number of cache hits."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def unload_package():
        for name in [name for name in sys.modules if name.startswith("cached_package")]:
            del sys.modules[name]

    def run_kernel():
        unload_package()
        importlib.invalidate_caches()
        main = importlib.import_module("cached_package.main")
        return main.run(main.ARGUMENT), main.run.dispatcher.stats.cache_hits.total()

    yield run_kernel
    unload_package()


@pytest.mark.parametrize("case", CASES)
def test_change_in_another_module_invalidates_cache(case, tmp_path, run_package):
    write_package(tmp_path, case, 1)
    assert [run_package(), run_package()] == [(1, 0), (1, 1)]
    write_package(tmp_path, case, 2)
    assert run_package() == (2, 0)


def test_built_in_kernels_are_cached_across_processes():
    program = (
        "import measurand as ms\n"
        "from measurand_complexity.geometry._search.kernels import find_nearest\n"
        "ms.evaluate('n3', ms.ClassificationData([[i] for i in range(300)], [0, 1] * 150))\n"
        "print(find_nearest.dispatcher.stats.cache_hits.total())"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        hit_count = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert int(hit_count) == 1


def test_subroutines_can_print_and_raise(capfd):
    @subroutine
    def print_positive(value):
        if value < 0:
            raise ValueError("negative")
        print(value)

    for decorator in kernel, lean_kernel:
        run_kernel = decorator(lambda value: print_positive(value + 1))
        run_kernel(2)
        assert capfd.readouterr().out == "3\n"
        with pytest.raises(ValueError, match="negative"):
            run_kernel(-2)


def test_literal_arguments_share_one_signature():
    increment = subroutine(lambda value: value + 1)
    assert lean_kernel(lambda value: increment(value) * increment(1) * increment(2))(4) == 30
    assert len(increment.dispatcher.signatures) == 1


def test_numba_private_api_is_unchanged():
    """A failure here means that jit.py or compiler.py must be adapted to this numba version."""
    from numba.core import caching, cgutils, codegen, registry
    from numba.core.typing import templates

    def get_value(value):
        return value

    def get_overload(value):
        return get_value

    numba.extending.overload(get_value)(get_overload)
    [template] = templates.builtin_registry.globals[-1][1].templates
    required_attributes = [
        (numba.njit(get_value), "_cache.load_overload _cache.save_overload _numba_type_ locals"),
        (caching.FunctionCache(get_value), "_impl.filename_base _cache_file cache_path flush"),
        (numba.extending.intrinsic(get_value), "_defn"),
        (numba.vectorize(get_value), "_dispatcher.py_func"),
        (registry.cpu_target.typing_context, "refresh resolve_value_type"),
        (templates.builtin_registry, "globals attributes"),
        (template, "_overload_func"),
        (codegen.JITCodeLibrary, "_optimize_functions _optimize_final_module"),
        (codegen.JITCodeLibrary, "_finalize_final_module"),
        (cgutils, "alloca_once alloca_once_value false_bit for_range for_range_slice"),
        (cgutils, "get_or_insert_function"),
    ]
    for owner, names in required_attributes:
        attrgetter(*names.split())(owner)
    caching.IndexDataCacheFile(cache_path="", filename_base="", source_stamp="")

    def allocate_list():
        return [0]

    assert kernel(allocate_list)() == [0]
    with pytest.raises(Exception, match="NRT"):
        lean_kernel(allocate_list)()
