import sys
from collections.abc import Iterator
from types import SimpleNamespace

from stridepack._call_site import callee_name, callee_owner


class Probe:
    """Notes the call that iterates over it."""

    def __iter__(self) -> Iterator[int]:
        caller = sys._getframe(1)
        self.seen = callee_name(caller), callee_owner(caller)
        return iter(())


def test_a_call_is_named_however_its_arguments_are_written() -> None:
    probe, numbers = Probe(), {1}
    holder, held = SimpleNamespace(numbers=numbers), numbers.update
    # The interpreter specializes the calls after a few rounds.
    for trial in range(100):
        seen = []
        numbers.update(probe)
        seen.append(probe.seen)
        holder.numbers.update(probe if trial % 2 else [probe][0], sorted(numbers.copy()))
        seen.append(probe.seen)
        numbers.update(*[probe])
        seen.append(probe.seen)
        held(probe)
        seen.append(probe.seen)
        (
            holder.numbers  # On two lines.
            .update(probe)
        )  # fmt: skip
        seen.append(probe.seen)
        assert [name for name, _ in seen] == ["update"] * 5
        assert all(owner is numbers for _, owner in seen[:4])


def test_a_computed_callee_gets_no_wrong_name() -> None:
    probe, numbers = Probe(), {1}
    (numbers.update if numbers else numbers.union)(probe)
    assert probe.seen[0] == ""
    [numbers.update, numbers.union][0](probe)
    assert probe.seen[0] == ""
