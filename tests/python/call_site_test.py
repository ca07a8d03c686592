import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from stridepack._call_site import callee_name, callee_owner


class Probe:
    """Notes the calls that iterate over it."""

    def __init__(self) -> None:
        self.seen: list[tuple[str | None, object]] = []

    def __iter__(self) -> Iterator[int]:
        caller = sys._getframe(1)
        self.seen.append((callee_name(caller, {"update", "union"}), callee_owner(caller)))
        return iter(())

    def take_names(self) -> list[str | None]:
        seen, self.seen = self.seen, []
        return [name for name, _ in seen]


@dataclasses.dataclass(slots=True)
class Slotted:
    call: Callable[[Probe], None]


def test_a_call_is_named_however_it_is_written() -> None:
    probe, numbers = Probe(), {1}
    held, partial = numbers.update, functools.partial(numbers.update, [1])
    holder, slotted = SimpleNamespace(numbers=numbers, call=held), Slotted(held)
    # The interpreter specializes the calls after a few rounds.
    for trial in range(100):
        numbers.update(probe)
        holder.numbers.update(probe if trial % 2 else [probe][0], sorted(numbers.copy()))
        numbers.update(*[probe])
        held(probe)
        partial(probe)
        holder.call(probe)
        slotted.call(*[probe], *[[1]])
        max(trial, held(probe) or 0)
        max(trial, numbers.update(probe) or 0)
        [held(each) for each in [probe]]
        assert all(owner is numbers for _, owner in probe.seen)
        (
            holder.numbers  # On two lines.
            .update(probe)
        )  # fmt: skip
        [numbers][0].copy().update(probe)
        assert probe.take_names() == ["update"] * 12


def test_a_call_is_named_through_super_a_thread_pool_and_a_tracer() -> None:
    class Numbers(set[int]):
        def add_all(self, probe: Probe) -> None:
            super().update(probe)

    def trace(*_: object) -> object:
        return trace

    probe, numbers, tracer = Probe(), Numbers(), sys.gettrace()
    numbers.add_all(probe)
    sys.settrace(trace)
    try:
        numbers.add_all(probe)
    finally:
        sys.settrace(tracer)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(numbers.update, probe).result()
    assert probe.take_names() == ["update"] * 3


def test_a_computed_callee_gets_no_wrong_name() -> None:
    probe, numbers = Probe(), {1}
    update, union = numbers.update, numbers.union
    table, factory = SimpleNamespace(union=[update]), SimpleNamespace(union=lambda: update)
    (update if numbers else union)(probe)
    (numbers.update or numbers.union)(probe)
    [numbers.update, numbers.union][0](probe)
    table.union[0](probe)
    factory.union()(probe)
    list(map(update, [probe]))
    assert probe.take_names() == [None] * 6
