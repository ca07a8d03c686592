"""Which function without a frame of its own, such as a method of mpi4py, Python is calling."""

import dis
import inspect
import weakref
from types import CodeType, FrameType

_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_VARIABLES = ("LOAD_FAST", "LOAD_DEREF", "LOAD_NAME", "LOAD_GLOBAL")

# By the id of the code, whose hash takes time in proportion to its length.
_paths: dict[int, dict[int, tuple[str, ...]]] = {}


def _find_paths(code: CodeType) -> dict[int, tuple[str, ...]]:
    """By the offset of each call, the names that are loaded from where it starts in the source."""
    loaded: dict[object, tuple[str, ...]] = {}
    paths = {}
    for instruction in dis.get_instructions(code):
        place = instruction.positions
        if place is None or place.col_offset is None:
            continue
        start = place.lineno, place.col_offset
        if instruction.opname.startswith(_VARIABLES):
            loaded[start] = (instruction.argval,)
        elif instruction.opname in _ATTRIBUTES:
            loaded[start] = (*loaded.get(start, ("",)), instruction.argval)
        elif instruction.opname.startswith(("CALL", "PRECALL")) and start in loaded:
            paths[instruction.offset] = loaded[start]
    return paths


def _path(frame: FrameType) -> tuple[str, ...]:
    code = frame.f_code
    if id(code) not in _paths:
        _paths[id(code)] = _find_paths(code)
        weakref.finalize(code, _paths.pop, id(code), None).atexit = False
    return _paths[id(code)].get(frame.f_lasti, ("", ""))


def _variable(frame: FrameType, name: str) -> object:
    return frame.f_locals.get(name, frame.f_globals.get(name))


def position(frame: FrameType | None) -> tuple[int, int] | None:
    """It stays the same for as long as one call lasts."""
    return None if frame is None else (id(frame), frame.f_lasti)


def callee_name(frame: FrameType | None) -> str:
    """Is "Put" during `win.Put(...)`, and during `f(...)` after `f = win.Put`.

    For any other expression, such as `getattr(win, "Put")(...)`, it is another name or "".
    """
    if frame is None:
        return ""
    path = _path(frame)
    return path[-1] if len(path) > 1 else getattr(_variable(frame, path[0]), "__name__", "")


def callee_owner(frame: FrameType) -> object:
    """Is `win` in those cases, if variables and plain attributes lead to it. It runs no code."""
    first, *attributes = _path(frame)
    owner = _variable(frame, first)
    for name in attributes[:-1]:
        owner = inspect.getattr_static(owner, name, None)
    return owner if attributes else getattr(owner, "__self__", None)
