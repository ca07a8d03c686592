"""Both ranks draw the same random views, so each knows what the other sends."""

import functools
import gc
import io
import itertools
import sys
import tempfile
import weakref
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from mpi4py import MPI

import stridepack
from stridepack import _mpi_types, irecv, mpi, recv, send, sendrecv

from support import DTYPES, SCALE, Array, assert_same, random_shape, random_view, run_samples, twin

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

    sent, plain = np.arange(12.0).reshape(3, 4)[::-1].T, np.empty((4, 3))
    comm.Sendrecv(mpi(sent), peer, recvbuf=plain)
    assert_same(plain, sent)
    nibbles = stridepack.View(bytearray(b"abcdef"), "int4", (3, 4))
    comm.Sendrecv(mpi(nibbles[::2, :2]), peer, recvbuf=mpi(nibbles[1]))
    assert nibbles.tobytes() == b"abaeef"
    records = np.full(2, rank, "i4,i4,i4")
    comm.Sendrecv_replace(mpi(records[["f0", "f2"]]), peer)
    assert records.tolist() == [(peer, rank, peer)] * 2


def case_the_manual_runs() -> None:
    run_samples("python-mpi")
    run_samples("mpi4py-buffers")


def case_counts_above_int_max_are_split() -> None:
    for shape in [(2**31 + 5,), (2**31 + 5, 2), (3, 2**32 + 1)]:
        message = mpi(np.broadcast_to(np.uint8(0), shape))
        assert message.datatype.size == np.prod(shape)
    huge = np.empty(2**31 + 5, "u1")
    for view in (huge, huge[::-1]):
        assert mpi(view).datatype.size == mpi(view).datatype.true_extent == huge.size
    _mpi_types.item_type.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_mpi_types, "MAX_COUNT", 3)
        exchange_random_views(300 * SCALE, 2000)
    _mpi_types.item_type.cache_clear()


def case_a_reduction_may_have_a_plain_array_on_either_side() -> None:
    for dtype in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "c8", "c16"):
        mine, operation = np.array([rank, 0, 1], dtype), MPI.LOR if dtype == "?" else MPI.SUM
        first, second = np.zeros((2, 3), dtype)
        comm.Allreduce(mpi(mine), first, operation)
        comm.Allreduce(mine, mpi(second), operation)
        for total in (first, second):
            assert_same(total, np.array([1, 0, 2]).astype(dtype))


def opaque_views() -> list[object]:
    """Two rows of 12 bytes, as elements for which MPI has no arithmetic."""
    memory = np.full((2, 12), 0x0F, "u1")
    packed = ["bit", "int4", "uint4", "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"]
    others = ["float16", "bfloat16", "float8_e5m2", ml_dtypes.int4, "S3", "i2,i2"]
    views = [stridepack.View(memory).reinterpret(dtype) for dtype in packed]
    return [*views, *(view[1] for view in views), *map(memory.view, others)]


ARITHMETIC = [MPI.SUM, MPI.PROD, MPI.MIN, MPI.MAX]
OPERATIONS = [*ARITHMETIC, MPI.LAND, MPI.LOR, MPI.LXOR, MPI.BAND, MPI.BOR, MPI.BXOR]


def case_bytes_are_not_reduced_as_numbers() -> None:
    for view in opaque_views():
        for operation in OPERATIONS:
            with pytest.raises(MPI.Exception):
                comm.Allreduce(MPI.IN_PLACE, mpi(view), operation)
            with pytest.raises(MPI.Exception):
                operation.Reduce_local(mpi(stridepack.contiguous(view)), mpi(view))

    def add_halves(source: memoryview, target: memoryview, _: MPI.Datatype) -> None:
        np.frombuffer(target, "f2")[...] += np.frombuffer(source, "f2")

    own, halves = MPI.Op.Create(add_halves, True), np.arange(12, dtype="f2").reshape(3, 4)
    comm.Allreduce(MPI.IN_PLACE, mpi(halves.T[::2]), own)
    assert_same(halves, (np.arange(12).reshape(3, 4) * [2, 1, 2, 1]).astype("f2"))
    with pytest.raises(ValueError, match="without gaps"):
        comm.Iallreduce(MPI.IN_PLACE, mpi(halves.T[::2]), own)
    own.Free()


def case_a_staged_view_keeps_its_bits_and_its_gaps() -> None:
    bits = np.random.default_rng(3).integers(0, 256, (2, 4, 24), np.uint8)
    fields = np.dtype({"names": ["a", "b"], "formats": ["u1", "u2"], "offsets": [1, 4]})
    for dtype in ("tfloat32", "bool", "bit", "float6_e2m3fn", "int4"):
        memory = bits[rank].copy()
        comm.Bcast(mpi(stridepack.View(memory).reinterpret(dtype)[::-2]))
        assert_same(memory[1::2], bits[0, 1::2])
        assert_same(memory[::2], bits[rank, ::2])
    memory, expected = bits[rank].copy(), bits[rank].copy()
    for name in fields.names:
        expected.view(fields)[name] = bits[0].view(fields)[name]
    comm.Bcast(mpi(memory.view(fields).T))
    assert_same(memory, expected)


def case_a_message_that_is_used_again_has_the_new_values() -> None:
    values, sums = np.zeros((3, 2)), np.zeros((3, 2))
    sent, received = stridepack.mpi(values[:, 0]), stridepack.mpi(sums[:, 1])
    for step in range(1, 4):
        values[:] = step
        MPI.COMM_WORLD.Allreduce(sent, received)
        assert sums.tolist() == [[0, step * MPI.COMM_WORLD.size]] * 3
        MPI.COMM_SELF.Sendrecv(sent, 0, recvbuf=received, source=0)
        assert sums.tolist() == [[0, step]] * 3


def case_no_row_or_element_is_cut() -> None:
    memory = np.zeros((3, 4, 2))
    six_bits = stridepack.View(bytearray(6), "float6_e2m3fn", (1, 8))
    for view in (memory, memory[..., 0], memory[:1], np.zeros((4, 3)).T, six_bits):
        for call in (comm.Alltoall, comm.Ialltoall, comm.Allgather):
            with pytest.raises(ValueError, match="not a multiple"):
                call(MPI.IN_PLACE, mpi(view))
        with pytest.raises(ValueError, match="not a multiple"):
            comm.Gather(MPI.IN_PLACE, mpi(view), root=rank)
        with pytest.raises(ValueError, match="not a multiple"):
            comm.Scatter(mpi(view), MPI.IN_PLACE, root=rank)

    codes = stridepack.View(bytearray(b"abcdefghi"), "float6_e2m3fn")
    mine = stridepack.View(bytearray(3 if rank else 6), "float6_e2m3fn")
    comm.Scatterv(mpi(codes), mpi(mine))
    assert mine.tobytes() == (b"ghi" if rank else b"abcdef")


def case_what_a_call_cannot_divide_is_refused() -> None:
    table = np.zeros((4, 4))
    with pytest.raises(ValueError, match="can't divide"):
        comm.Ialltoall(MPI.IN_PLACE, mpi(table[::-1]))
    with pytest.raises(ValueError, match="can't divide"):
        comm.Ialltoallv(MPI.IN_PLACE, mpi(table[::-1]))
    with pytest.raises(ValueError, match="without gaps"):
        comm.Iallgatherv(MPI.IN_PLACE, mpi(table[:, 1:]))
    for view in (table, table.T, table[:, 0]):
        with pytest.raises((TypeError, ValueError)):
            comm.Alltoallw(mpi(view.copy()), mpi(view))


def case_a_call_that_is_not_named_takes_only_what_suits_every_call() -> None:
    window = MPI.Win.Allocate(8 * 9, 8, comm=comm)
    exposed, table = np.frombuffer(window.tomemory(), "i8"), np.arange(1, 10).reshape(3, 3)
    calls = {"Put": window.Put, "Sendrecv_replace": comm.Sendrecv_replace}
    window.Fence()
    for view in (table[:, 0], table, np.zeros(2, "f2")):
        with pytest.raises(ValueError, match="depends on the call"):
            calls["Put"](mpi(view), peer)
    with pytest.raises(ValueError, match="strides in the window"):
        calls["Put"](mpi(table[:, 0], call="Put"), peer)
    put = functools.partial(window.Put, target_rank=peer)
    with pytest.raises(ValueError, match="strides in the window"):
        put(mpi(table[:, 0]))
    with pytest.raises(ValueError, match="strides in the window"):
        window.Put(mpi(table[:, 0], call="Send"), peer)
    with pytest.raises(ValueError, match="no method"):
        mpi(table, call="send")
    calls["Put"](mpi(table[2]), peer)
    calls["Put"](*mpi(table[:, 0]).at(peer, 3))
    window.Fence()
    assert exposed[:6].tolist() == [7, 8, 9, 1, 4, 7]
    window.Free()
    mine = table + rank
    calls["Sendrecv_replace"](mpi(mine.T, call="Sendrecv_replace"), peer)
    assert_same(mine, table + peer)


def case_a_call_sends_the_values_from_before_it() -> None:
    for length in (4, 200_000):
        mine, theirs = (np.arange(length + 2.0) + 0.5 * owner for owner in (rank, peer))
        for sent, received in [
            (np.s_[:-1], np.s_[1:]),
            (np.s_[1:], np.s_[:-1]),
            (np.s_[::-1], np.s_[:]),
            (np.s_[:-2:2], np.s_[2::2]),
        ]:
            shifted, expected = mine.copy(), mine.copy()
            expected[received] = theirs[sent]
            message, status = mpi(shifted[received]), MPI.Status()
            comm.Sendrecv(mpi(shifted[sent]), peer, recvbuf=message, status=status)
            message.check(status)
            assert_same(shifted, expected)
        summed = mine.copy()
        comm.Allreduce(mpi(summed[1:]), mpi(summed[:-1]))
        assert_same(summed[:-1], (mine + theirs)[1:])
        halves = mine.reshape(2, -1).copy()
        comm.Alltoall(mpi(halves), mpi(halves))
        assert_same(halves[peer], theirs.reshape(2, -1)[rank])
        with pytest.raises(stridepack.OverlapError):
            comm.Ialltoall(mpi(halves), mpi(halves))
    pairs = np.array([[rank, -1]] * 2)
    for sent, received in [(0, 1), (1, 0)]:
        comm.Ialltoall(mpi(pairs[:, sent]), mpi(pairs[:, received])).Wait()
    assert pairs.tolist() == [[rank, 0], [rank, 1]]


def case_one_sided_calls() -> None:
    window = MPI.Win.Allocate(8 * 256, 8, comm=comm)
    exposed = np.frombuffer(window.tomemory(), "i8")
    for trial in range(20 * SCALE):
        shape = random_shape(rng, 200)[:8]
        # Open MPI 5 gets other strides as bytes, which it does not accumulate.
        source = rng.integers(-99, 99, (*shape[::-1], 2))[..., 0].T
        target = random_view(rng, shape, "i8")
        expected, fetched = np.zeros(256, "i8"), np.empty(shape, "i8")
        exposed[...] = 0
        expected[trial % 9 :][: source.size] = 3 * source.ravel()
        window.Fence()
        window.Put(*mpi(source).at(peer, trial % 9))
        window.Fence()
        window.Accumulate(*mpi(source).at(peer, trial % 9), op=MPI.SUM)
        window.Fence()
        origin, _, place = mpi(source).at(peer, trial % 9)
        window.Get_accumulate(origin, mpi(fetched), peer, place, MPI.SUM)
        window.Fence()
        window.Get(*mpi(target).at(peer, trial % 9))
        window.Fence()
        assert_same(exposed, expected)
        assert_same(fetched, np.asarray(2 * source))
        assert_same(target, np.asarray(3 * source))

    table = np.arange(1, 10).reshape(3, 3)
    window.Fence()
    window.Put(mpi(table), peer)
    window.Fence(MPI.MODE_NOSUCCEED)
    assert_same(exposed[:9], table.ravel())

    window.Lock(peer)
    for view in (table[:, 0], table.T, table[0, ::-1]):
        for call in (window.Put, window.Get, window.Rput, window.Rget, window.Raccumulate):
            with pytest.raises(ValueError, match="strides in the window"):
                call(mpi(view), peer)
        with pytest.raises(ValueError, match="strides in the window"):
            window.Accumulate(mpi(view), peer, 0 if rank else None)
    for view in opaque_views():
        with pytest.raises(ValueError, match="no arithmetic"):
            window.Accumulate(mpi(view), peer)
        with pytest.raises(ValueError, match="no arithmetic"):
            window.Raccumulate(*mpi(view).at(peer))
    window.Unlock(peer)
    window.Free()


def case_strides_off_the_grid_are_accumulated_rightly_or_refused() -> None:
    window = MPI.Win.Allocate(16 * 5000, comm=comm)
    window.Set_errhandler(MPI.ERRORS_RETURN)
    for dtype, gap, count in itertools.product(("f8", "c16"), ("u1", "f4", "f8"), (3, 5000)):
        exposed = np.frombuffer(window.tomemory(), dtype, count)
        source = np.zeros(count, f"{dtype},{gap}")["f0"]
        source[...] = exposed[...] = np.arange(count) * (1 + 1j if dtype == "c16" else 1)
        expected = source * source
        window.Fence()
        try:
            window.Accumulate(*mpi(source).at(peer), op=MPI.PROD)
        except MPI.Exception:
            assert MPI.get_vendor()[0] == "Open MPI"
            assert source.strides[0] % source.itemsize
            expected = source
        window.Fence()
        assert_same(exposed, expected)
    window.Free()


def case_files_hold_the_logical_order() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(comm.bcast(folder)) / "shared"
        file = MPI.File.Open(comm, str(path), MPI.MODE_CREATE | MPI.MODE_RDWR)
        for trial in range(len(SENT) * 4 * SCALE):
            dtype, shape = SENT[trial % len(SENT)], random_shape(rng, 200)
            source = random_view(rng, shape, dtype, repeats=True)
            target = random_view(rng, shape, dtype)
            expected, offset = twin(target), rank * source.nbytes
            expected[...] = source
            write = file.Write_at_all if trial % 2 else file.Write_at
            write(offset, mpi(source))
            file.Sync()
            read = file.Read_at_all if trial % 4 < 2 else file.Read_at
            read(offset, mpi(target))
            assert path.read_bytes()[offset:][: source.nbytes] == source.tobytes()
            assert_same(target.base, expected.base)
            comm.Barrier()
        for call in (file.Iwrite, file.Iread, file.Write_all_begin):
            with pytest.raises(ValueError, match="without gaps"):
                call(mpi(np.zeros((3, 4)).T))
        file.Close()


def case_gap_free_types_survive_many_other_types() -> None:
    """MPICH 4.0 would pack only a multiple of the second byte of the handle."""
    others = [MPI.INT.Create_contiguous(2) for _ in range(2000)]
    _mpi_types.item_type.cache_clear()
    for length in range(1, 8):
        halves = np.full(length, 1 + rank, "f2")
        comm.Sendrecv_replace(mpi(halves), peer)
        assert halves.tolist() == [1 + peer] * length
    for other in others:
        other.Free()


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

    message, status = mpi(numbers.T), MPI.Status()
    comm.Sendrecv(mpi(np.ones((4, 4), "f4")), peer, recvbuf=message, status=status)
    with pytest.raises(ValueError, match="64 bytes came for a view of 128"):
        message.check(status)


def case_a_buffer_without_its_datatype_is_refused() -> None:
    message = mpi(np.zeros((4, 4))[:, 3])
    for use in (
        memoryview,
        bytes,
        np.frombuffer,
        io.BytesIO().write,
        MPI.Win.Create,
        MPI.Attach_buffer,
        MPI.WIN_NULL.Attach,
        lambda alone: comm.Isend(alone, peer),
        lambda alone: comm.Irecv([alone, 128], peer),
        lambda alone: comm.Irecv([alone, 9, message.datatype], peer),
        lambda alone: comm.Irecv([alone, MPI.BYTE], peer),
        lambda alone: comm.Allgatherv(MPI.IN_PLACE, [alone, [9, 9], message.datatype]),
        lambda alone: MPI.BYTE.Unpack(bytes(128), 0, alone, comm),
    ):
        for buffer in (message[0], next(iter(message))):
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


def case_torch_messages() -> None:
    import torch

    weight = torch.nn.Parameter(torch.arange(12.0).reshape(3, 4).bfloat16() + rank)
    assert torch.equal(sendrecv(comm, weight.T, peer, framework="torch"), weight.T - rank + peer)
    target = torch.zeros(1, dtype=torch.complex128)
    sendrecv(comm, torch.tensor([1j]).conj(), peer, out=target)
    assert (target.item(), target._version) == (-1j, 1)
    with pytest.raises(ValueError, match="no_grad"):
        recv(comm, out=weight)
    request = irecv(comm, out=target)
    target.resize_(100_000)
    comm.Barrier()
    send(comm, torch.tensor([1j]), peer)
    with pytest.raises(ValueError, match="resized"):
        request.wait()

    field = torch.full((4,), float(rank))
    halo = stridepack.Halo(comm.Create_cart([2], [True]), field)
    halo.exchange()
    assert (field.tolist(), field._version) == ([peer, rank, rank, peer], 1)
    field.resize_(100_000)
    with pytest.raises(ValueError, match="resized"):
        halo.exchange()


if __name__ == "__main__":
    held_until_exit = mpi(np.zeros((7, 2)).T)
    for case in sys.argv[1:]:
        globals()[case]()
        print("passed")
