"""Kernels: Python loops that numba compiles once, and that later run without it.

Loading numba takes a third of a second and 100 MB. So `compiler` turns a kernel into an object file, `cache`
keeps that, and `native` links it and calls it, free of the GIL. Threads come from `resources`.

A kernel takes numbers, arrays and tuples of those; an integer becomes an int64. It returns nothing, a number
or a tuple of numbers. It allocates nothing and checks no bounds, and nothing stops it from writing to an
array that numpy calls read-only.
"""

import os
import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

from linkkit._runtime.jit import cache, native
from linkkit._runtime.jit.native import WIDTH as WIDTH
from linkkit._runtime.jit.native import Intrinsic
from linkkit.errors import LinkkitError

F = TypeVar("F", bound=Callable[..., Any])

_loading = threading.Lock()
os.register_at_fork(
    before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
)


def kernel(function: F) -> F:
    """Compile a function for each set of types that it is called with. Other kernels may call it too."""
    return cast(F, Kernel(function))


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function
        self.loaded: dict[native.TupleType, native.Function] = {}

    def __call__(self, *arguments: Any) -> Any:
        fields: list[Any] = []
        signature = native.flatten(arguments, fields)
        return (self.loaded.get(signature) or self._load(signature, fields))(fields)

    def _load(self, signature: native.TupleType, fields: list[Any]) -> native.Function:
        if not native.can_load():
            raise LinkkitError(
                "this work needs compiled kernels, and the system forbids the process to load them; "
                "turn off systemd's MemoryDenyWriteExecute, or allow SELinux's execmem"
            )
        with _loading:
            if signature not in self.loaded:
                name = cache.name_for(self.function, signature)
                if (code := cache.read(name)) is None:
                    from linkkit._runtime.jit.compiler import compile_kernel

                    cache.write(name, code := compile_kernel(self.function, signature))
                self.loaded[signature] = native.Function(code, fields)
        return self.loaded[signature]


bit_length = Intrinsic("bit_length")
call_for_bytes = Intrinsic("call_for_bytes")
call_for_pointer = Intrinsic("call_for_pointer")
copy_bytes = Intrinsic("copy_bytes")
count_equal = Intrinsic("count_equal")
count_ordinary = Intrinsic("count_ordinary")
fetch_add = Intrinsic("fetch_add")
folded_product = Intrinsic("folded_product")
high_product = Intrinsic("high_product")
load_word = Intrinsic("load_word")
prefetch = Intrinsic("prefetch")
preload = Intrinsic("preload")
sched_yield = Intrinsic("sched_yield")
stack_array = Intrinsic("stack_array")
