"""Plain loops compiled by Numba, which is imported only when the first of them runs."""

import warnings
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, cast, overload

_with_signatures: list[_Compiled] = []


@overload
def compiled[Function: Callable[..., Any]](
    function_or_signature: str, /, *, allocates: bool = True
) -> Callable[[Function], Function]: ...
@overload
def compiled[Function: Callable[..., Any]](function_or_signature: Function, /) -> Function: ...
def compiled(function_or_signature: Any, /, *, allocates: bool = True) -> Any:
    """Compile a function on first use: write `@compiled` or `@compiled("int64(float32[:, ::1])")`.

    It runs without the interpreter's lock, checks no index, and divides by zero as NumPy does. It may call
    other compiled functions of its own file: Numba notices no edit to any other.

    Args:
        function_or_signature: the function, which is compiled again for each new set of argument types; or
            the one Numba signature that it takes, which lets `compile_all` prepare it.
        allocates: False if neither it nor what it calls makes an array. Arrays are then passed between
            functions without counting references, which can halve the time of a tight loop.
    """
    if isinstance(function_or_signature, str):
        return lambda function: _Compiled(function, function_or_signature, allocates)
    return _Compiled(function_or_signature, None, allocates)


def compile_all() -> None:
    """Compile or load each imported function that has a signature, so that workers need not each do it."""
    for function in _with_signatures:
        function.dispatcher()


class _Compiled:
    def __init__(self, function: Callable[..., Any], signature: str | None, allocates: bool) -> None:
        update_wrapper(self, function)
        self._function, self._signature = function, signature
        self._options = {} if allocates else {"_nrt": False}
        self._dispatcher: Any = None
        self._callee: Any = None
        if signature:
            _with_signatures.append(self)

    def __call__(self, *arguments: Any) -> Any:
        return (self._dispatcher or self.dispatcher())(*arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """How Numba sees this object when another compiled function calls it."""
        # The caller's cached code holds a copy, and leaving out the entry from Python saves compile time.
        self._callee = self._callee or self._jit(no_cpython_wrapper=True)
        return self._callee._numba_type_

    def dispatcher(self) -> Any:
        from numba.core.compiler_lock import global_compiler_lock

        with global_compiler_lock:
            if self._dispatcher is None:
                self._dispatcher = self._compile()
        return self._dispatcher

    def _jit(self, **options: bool) -> Any:
        import numba

        options |= {"nogil": True, "no_cfunc_wrapper": True} | self._options
        return cast(Any, numba).njit(self._function, error_model="numpy", **options)

    def _compile(self) -> Any:
        dispatcher = self._jit()
        try:
            dispatcher.enable_caching()  # beside the source or, if that is read-only, in the user's home
        except RuntimeError:
            warnings.warn(
                "no folder can hold compiled code, so each start will be slow; "
                "set NUMBA_CACHE_DIR to a writable one",
                stacklevel=1,
            )
        if self._signature:
            dispatcher.compile(self._signature)
            dispatcher.disable_compile()
        return dispatcher
