"""Which function without a frame of its own, such as a method of mpi4py, Python is calling."""

import dis
import functools
import inspect
import itertools
import weakref
from collections.abc import Container
from types import CodeType, FrameType, MemberDescriptorType

_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_VARIABLES = ("LOAD_FAST", "LOAD_DEREF", "LOAD_NAME", "LOAD_GLOBAL")
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")

# A variable, and the attributes that follow it. This stands for any other expression.
_COMPUTED = ("",)

# By the id of the code, whose hash takes time in proportion to its length.
_paths: dict[int, dict[int, tuple[str, ...]]] = {}


def _find_paths(code: CodeType) -> dict[int, tuple[str, ...]]:
    """By the offset of each call, the names that are loaded from where it starts in the source."""
    loaded: dict[object, tuple[str, ...]] = {}
    paths = {}
    for before, instruction in itertools.pairwise(dis.get_instructions(code)):
        place, operation = instruction.positions, instruction.opname
        if place is None or place.col_offset is None:
            continue
        start = place.lineno, place.col_offset
        # From 3.13, a load may be joined to the instruction before it, and lose its place.
        joined = "_LOAD_FAST" in before.opname and not instruction.is_jump_target
        if joined and operation in ("PUSH_NULL", *_ATTRIBUTES):
            loaded[start] = (before.argval[1],)
        if operation.startswith(_VARIABLES):
            loaded[start] = (instruction.argval,)
        elif operation in _ATTRIBUTES:
            loaded[start] = (*loaded.get(start, _COMPUTED), instruction.argval)
        elif operation in _CALLS or operation == "PRECALL":
            paths[instruction.offset] = loaded.get(start, _COMPUTED)
        if operation in _CALLS or operation.startswith("BINARY_"):
            loaded.pop(start, None)
    return paths


def _path(frame: FrameType) -> tuple[str, ...]:
    code = frame.f_code
    paths = _paths.get(id(code))
    if paths is None:
        paths = _paths[id(code)] = _find_paths(code)
        weakref.finalize(code, _paths.pop, id(code), None).atexit = False
    return paths.get(frame.f_lasti, _COMPUTED)


def _follow(frame: FrameType) -> tuple[object, object]:
    """The callee and what it is an attribute of. It runs no code, so no property leads on."""
    first, *attributes = _path(frame)
    owner, value = None, frame.f_locals.get(first, frame.f_globals.get(first))
    for name in attributes:
        owner, value = value, inspect.getattr_static(value, name, None)
        if isinstance(value, MemberDescriptorType):
            value = getattr(owner, name, None)
    while isinstance(value, functools.partial):
        value = value.func
    return owner, value


def position(frame: FrameType | None) -> tuple[int, int] | None:
    """It stays the same for as long as one call lasts."""
    return None if frame is None else (id(frame), frame.f_lasti)


def callee_name(frame: FrameType | None, names: Container[str]) -> str | None:
    """One of `names`, such as "Put" during `win.Put(...)`, or during `f(...)` if `f` holds that."""
    if frame is None:
        return None
    path = _path(frame)
    if len(path) > 1 and path[-1] in names:
        return path[-1]
    name = getattr(_follow(frame)[1], "__name__", None)
    return name if name in names else None


def callee_owner(frame: FrameType) -> object:
    """Is `win` in those cases, if variables and plain attributes lead to it."""
    owner, callee = _follow(frame)
    return getattr(callee, "__self__", owner)
