"""Both ranks draw the same random views, so each knows what the other sends."""

import gc
import io
import sys
import weakref
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from mpi4py import MPI

import stridepack
from stridepack import _mpi_types, mpi

from support import DTYPES, SCALE, Array, assert_same, random_shape, random_view, samples, twin

comm = MPI.COMM_WORLD
rank, peer = comm.rank, 1 - comm.rank
rng = np.random.default_rng(7)
SENT = [dtype for dtype in DTYPES if dtype.isnative] + [np.dtype(ml_dtypes.float8_e4m3fn)]


def exchange_random_views(trials: int, max_elements: int) -> None:
    for trial in range(trials):
        dtype, shape = SENT[trial % len(SENT)], random_shape(rng, max_elements)
        sources = [random_view(rng, shape, dtype, repeats=True) for _ in range(2)]
        sources[rank].flags.writeable = False
        target = random_view(rng, shape, dtype)
        expected = twin(target)
        expected[...] = sources[peer]
        message, status = mpi(target), MPI.Status()
        comm.Sendrecv(mpi(sources[rank]), peer, recvbuf=message, status=status)
        message.check(status)
        assert_same(target.base, expected.base)


def case_random_views_arrive_in_logical_order() -> None:
    exchange_random_views(1000 * SCALE, 2000)
    exchange_random_views(50 * SCALE, 100_000)

    exec(samples("mpi4py"), {})

    sent, plain = np.arange(12.0).reshape(3, 4)[::-1].T, np.empty((4, 3))
    comm.Sendrecv(mpi(sent), peer, recvbuf=plain)
    assert_same(plain, sent)
    nibbles = stridepack.View(bytearray(b"abcdef"), "int4", (3, 4))
    comm.Sendrecv(mpi(nibbles[::2, :2]), peer, recvbuf=mpi(nibbles[1]))
    assert nibbles.tobytes() == b"abaeef"
    records = np.full(2, rank, "i4,i4,i4")
    comm.Sendrecv_replace(mpi(records[["f0", "f2"]]), peer)
    assert records.tolist() == [(peer, rank, peer)] * 2


def case_counts_above_int_max_are_split() -> None:
    for shape in [(2**31 + 5,), (2**31 + 5, 2), (3, 2**32 + 1)]:
        message = mpi(np.broadcast_to(np.uint8(0), shape))
        assert message.datatype.size == np.prod(shape)
    huge = np.empty(2**31 + 5, "u1")
    for view in (huge, huge[::-1]):
        assert mpi(view).datatype.size == mpi(view).datatype.true_extent == huge.size
    _mpi_types._build.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_mpi_types, "MAX_COUNT", 3)
        exchange_random_views(300 * SCALE, 2000)
    _mpi_types._build.cache_clear()


def case_collectives() -> None:
    for trial in range(200 * SCALE):
        dtype, rest = SENT[trial % len(SENT)], random_shape(rng, 200)[:8]
        whole = random_view(rng, (2 * int(rng.integers(1, 4)), *rest), dtype)
        target = random_view(rng, whole.shape, dtype)
        comm.Bcast(mpi(target if rank else whole))
        assert_same(target if rank else whole, whole)

        whole = whole if whole.strides[0] > 0 else whole[::-1]
        target = random_view(rng, whole.shape, dtype)
        target = target if target.strides[0] > 0 else target[::-1]
        half = random_view(rng, np.split(whole, 2)[0].shape, dtype)
        comm.Scatter(mpi(whole), mpi(half))
        assert_same(half, np.split(whole, 2)[rank])
        (comm.Allgather if trial % 2 else comm.Gather)(mpi(half), mpi(target))
        if trial % 2 or rank == 0:
            assert_same(target, whole)

    table = np.arange(8.0).reshape(2, 4) + 10 * rank
    swapped = np.empty((4, 2)).T
    comm.Alltoall(mpi(table), mpi(swapped))
    assert swapped.tolist() == [
        list(range(4 * rank + 10 * r, 4 * rank + 10 * r + 4)) for r in (0, 1)
    ]
    comm.Allreduce(MPI.IN_PLACE, mpi(table))
    assert (table.ravel() == 2 * np.arange(8) + 10).all()


def case_a_reduction_may_have_a_plain_array_on_either_side() -> None:
    for dtype in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "c8", "c16"):
        mine, operation = np.array([rank, 0, 1], dtype), MPI.LOR if dtype == "?" else MPI.SUM
        first, second = np.zeros((2, 3), dtype)
        comm.Allreduce(mpi(mine), first, operation)
        comm.Allreduce(mine, mpi(second), operation)
        for total in (first, second):
            assert_same(total, np.array([1, 0, 2]).astype(dtype))


def case_what_would_go_wrong_is_refused() -> None:
    numbers = np.zeros((4, 4))
    repeated = np.lib.stride_tricks.as_strided(numbers, strides=(8, 8))
    for words, view in [("read-only", bytes(8)), ("overlap|twice", repeated)]:
        with pytest.raises(ValueError, match=words):
            comm.Irecv(mpi(view), peer)
    for dtype in (">f8", ">M8[s]", [("pair", ">f4", 2)]):
        with pytest.raises(ValueError, match="byte order"):
            mpi(np.zeros(2, dtype))
    with pytest.raises(ValueError, match="whole bytes"):
        mpi(stridepack.View(bytes(4), "int4")[1:3])
    with pytest.raises(ValueError, match="not a multiple"):
        comm.Allgather(numbers[:2].copy(), mpi(numbers[::-1]))
    narrow = [np.ones(4, dtype) for dtype in ("float16", "bfloat16", "float8_e5m2")]
    for view in (*narrow, numbers.T, numbers[0, ::2]):
        with pytest.raises(MPI.Exception):
            comm.Allreduce(MPI.IN_PLACE, mpi(view))

    message, status = mpi(numbers.T), MPI.Status()
    comm.Sendrecv(mpi(np.ones((4, 4), "f4")), peer, recvbuf=message, status=status)
    with pytest.raises(ValueError, match="64 bytes came for a view of 128"):
        message.check(status)


def case_a_buffer_without_its_datatype_is_refused() -> None:
    buffer, _ = mpi(np.zeros((4, 4))[:, 3])
    for use in (
        memoryview,
        bytes,
        np.frombuffer,
        MPI.buffer,
        io.BytesIO().write,
        lambda alone: comm.Isend(alone, peer),
        lambda alone: comm.Irecv([alone, 128], peer),
    ):
        with pytest.raises(BufferError, match="without its datatype"):
            use(buffer)


def use_other_datatypes(count: int) -> None:
    memory = np.zeros(1000 * 200, "u1")
    for i in range(count):
        mpi(memory.reshape(200, 1000)[: 2 + i % 197, : 1 + i % 499])


def case_requests_keep_the_array_and_the_datatype() -> None:
    def numbers(owner: int) -> Array:
        return np.arange(300 * 400.0).reshape(300, 400) + owner

    source, target = numbers(rank), np.zeros((300, 400))
    alive = weakref.ref(source)
    requests = [comm.Send_init(mpi(source.T), peer), comm.Recv_init(mpi(target.T), peer)]
    del source
    for _ in range(2):
        target[...] = 0
        MPI.Prequest.Startall(requests)
        use_other_datatypes(200)
        MPI.Request.Waitall(requests)
        assert_same(target, numbers(peer))
    assert alive() is not None
    for request in requests:
        request.Free()
    del requests, request
    gc.collect()
    assert alive() is None

    sending = comm.Isend(mpi(numbers(rank)[::-1]), peer)
    use_other_datatypes(200)
    comm.Recv(mpi(target[::-1]), peer)
    sending.Wait()
    assert_same(target, numbers(peer))


def case_datatypes_do_not_pile_up() -> None:
    def resident_kib() -> int:
        return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0])

    use_other_datatypes(2000)
    before = resident_kib()
    use_other_datatypes(20_000 * SCALE)
    assert resident_kib() - before < 1024
    assert len(_mpi_types.Committed.live) < 100


def case_nothing_is_called_after_finalize() -> None:
    held = mpi(np.zeros((3, 4)).T)
    cached = mpi(np.zeros((5, 4)).T).datatype
    MPI.Finalize()
    assert held.datatype == cached == MPI.DATATYPE_NULL
    with pytest.raises(ValueError, match="Finalize"):
        mpi(np.zeros((3, 4)).T)


def case_torch_tensors() -> None:
    import torch

    weight = torch.nn.Parameter(torch.arange(12.0).reshape(3, 4).bfloat16() + rank)
    target = torch.zeros(3, 4, dtype=torch.bfloat16)
    comm.Sendrecv(mpi(weight.T), peer, recvbuf=mpi(target.T))
    assert torch.equal(target, weight - rank + peer)
    assert (weight._version, target._version) == (0, 1)
    with pytest.raises(ValueError, match="no_grad"):
        comm.Irecv(mpi(weight), peer)
    with pytest.raises(ValueError, match="conjugated"):
        mpi(torch.tensor([1j]).conj())


if __name__ == "__main__":
    held_until_exit = mpi(np.zeros((7, 2)).T)
    for case in sys.argv[1:]:
        globals()[case]()
        print("passed")
