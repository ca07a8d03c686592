"""`send` and `recv` on two ranks. Both draw the same random views, so each knows what comes."""

import gc
import struct
import sys
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from mpi4py import MPI

import stridepack
from stridepack import irecv, isend, recv, send, sendrecv

from support import DTYPES, SCALE, Array, assert_same, ctrl_c, random_shape, random_view, twin

world = MPI.COMM_WORLD
rank, peer = world.rank, 1 - world.rank
rng = np.random.default_rng(11)
# In the head, in one tile, in a few, and in more than a pipe or the flights hold.
LENGTHS = (5, 600, 30_000, 700_000)
ENVELOPE = "<4sBBHq3qq"


def transports() -> Iterator[MPI.Intracomm]:
    """A communicator whose pipes are attached, and one that has none, as between machines."""
    for limit in ("", "0"):
        comm = world.Dup()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("STRIDEPACK_MAX_SHARED_BYTES", limit)
            sendrecv(comm, np.zeros(1000), peer)
        comm.Barrier()
        yield comm
        comm.Free()


def numbers(length: int, mark: int = 0) -> Array:
    """With gaps."""
    return (np.arange(2 * length) + mark)[::2]


def case_random_views_arrive() -> None:
    for comm in transports():
        for trial in range(330 * SCALE):
            dtype = DTYPES[trial % len(DTYPES)]
            shape = random_shape(rng)
            if trial % 11 == 0:
                shape = tuple(rng.permutation([3, *rng.integers(2, 300, 2)]).tolist())
            sources = [random_view(rng, shape, dtype, repeats=True) for _ in range(2)]
            target = random_view(rng, shape, dtype)
            expected = twin(target)
            expected[...] = sources[peer]
            assert sendrecv(comm, sources[rank], peer, out=target) is target
            assert_same(target.base, expected.base)
            request = isend(comm, sources[rank], peer)
            fresh = recv(comm)
            assert request.wait() is None
            assert fresh.flags.c_contiguous
            assert_same(fresh, sources[peer].astype(dtype.newbyteorder("=")))


def case_contiguous_arrays_are_lent() -> None:
    for comm in transports():
        mine, theirs = (
            np.arange(1500 * 1501.0).reshape(1500, -1) + owner for owner in (rank, peer)
        )
        for out in (None, np.empty(mine.shape, order="F"), np.empty(mine.shape, "f4")):
            assert np.array_equal(sendrecv(comm, mine, peer, out=out), theirs)
        sendrecv(comm, mine, peer, out=mine[::-1])
        assert_same(mine[::-1], theirs)


def case_packed_types_and_gaps() -> None:
    gappy = np.dtype({"names": ["a", "b"], "formats": ["u1", ">u2"], "offsets": [1, 4]})
    for comm in transports():
        for rows in (3, 701):
            memory = rng.integers(0, 256, (rows, 402), np.uint8)
            for dtype in ("bit", "int4", "float6_e2m3fn"):
                view = stridepack.View(memory).reinterpret(dtype)[:, 1:].T
                assert_same(sendrecv(comm, view, peer), np.asarray(view))
                out = stridepack.View(np.zeros(memory.size, "u1"), dtype, view.shape)
                assert sendrecv(comm, view, peer, out=out).tobytes() == view.tobytes()
            padded = (memory % 8).astype(ml_dtypes.int4).T
            assert_same(sendrecv(comm, padded, peer), padded)
            for gap, out in (0, None), (9, np.full_like(memory, 9).view(gappy)):
                expected = np.full_like(memory, gap)
                for name in gappy.names:
                    expected.view(gappy)[name] = memory.view(gappy)[name]
                received = sendrecv(comm, memory.view(gappy), peer, out=out)
                assert received.dtype == gappy
                assert_same(received.view("u1"), expected)


def case_a_message_that_does_not_suit_is_kept_in_the_error() -> None:
    for comm in transports():
        for length in LENGTHS:
            sent = numbers(length)
            for out, words in [
                (np.zeros(length + 1, int), "the message has the shape"),
                (np.zeros((length, 1), int), "the message has the shape"),
                (np.zeros(length, "S8"), "no cast"),
            ]:
                before = out.copy()
                with pytest.raises(stridepack.Error, match=words) as raised:
                    sendrecv(comm, sent, peer, out=out)
                assert_same(raised.value.received, sent)
                assert_same(out, before)
            sent = np.zeros((length, 2))
            sent[-2, 1] = 1e9
            with pytest.raises(ValueError, match=rf"index \W{length - 2}, 1\W does not fit"):
                sendrecv(comm, sent, peer, out=sent.astype("?").astype("f2"), overflow="error")
            assert sendrecv(comm, np.array(rank), peer) == peer


def head(
    dtype: int = 8, shape: tuple[int, ...] = (3,), tile: tuple[int, ...] = (3,), **changes: object
) -> bytes:
    """As the manual describes it. Dtype 8 is uint8."""
    parts = {"version": 1, "route": 0, "descr": b"", "data": b"abc", "extra": 0} | changes
    described = struct.pack("<BBHI", dtype, 0, len(shape), len(parts["descr"]))
    described += struct.pack(f"<{len(shape) + len(tile)}q", *shape, *tile) + parts["descr"]
    length = len(described) + parts["extra"]
    front = b"\x93SPK", parts["version"], parts["route"], 0, length, -1, 0, 0, 0
    return struct.pack(ENVELOPE, *front) + described + parts["data"]


def case_other_messages_are_refused() -> None:
    def deliver(*messages: bytes) -> Array:
        requests = [world.Isend(message, peer) for message in messages]
        try:
            return recv(world, peer)
        finally:
            MPI.Request.Waitall(requests)

    assert deliver(head()).tobytes() == b"abc"
    assert deliver(head(tile=(2,), route=1, data=b""), b"ab", b"c").tobytes() == b"abc"
    with pytest.raises(ValueError, match="amid"):
        deliver(head(tile=(2,), route=1, data=b""), bytes(100_000), b"c")
    for message, words in [
        (b"", "not from stridepack.send"),
        (bytes(1_000_000), "1000000 bytes is not from stridepack.send"),
        (head(version=2), "version 2"),
        (head(route=3, data=b""), "damaged"),
        (head(route=2, data=b""), "unknown"),
        (head(extra=4), "damaged"),
        (head(extra=-100), "damaged"),
        (head(extra=-1), "damaged"),
        (head(dtype=200), "dtype is unknown"),
        (head(data=b"ab"), "not as long"),
        (head(shape=(2**40,)), "not as long"),
        (head(shape=(-3,)), "damaged"),
        (head(shape=(2**62, 2**62), tile=(1, 1), route=1, data=b""), "damaged"),
        (head(shape=(2**40,), tile=(2**40,), route=1, data=b""), "too large"),
        (head(shape=(1,) * 65, tile=(1,) * 65), "damaged"),
        (head(tile=(0,)), "tiles"),
        (head(descr=b"'<i4'"), "size"),
        (head(shape=(8,), tile=(8,), descr=b"'|O'", data=bytes(8)), "damaged"),
    ]:
        with pytest.raises(stridepack.FormatError, match=words) as raised:
            deliver(message)
        assert raised.value.received == message


def case_a_plain_receive_may_take_a_head() -> None:
    for comm in transports():
        requests = [isend(comm, numbers(600, mark), peer) for mark in (1, 2)]
        comm.Recv(bytearray(10_000), peer)
        assert_same(recv(comm), numbers(600, 2))
        for request in requests:
            request.wait()


def case_messages_go_to_the_earliest_receive_that_suits() -> None:
    for comm in transports():
        for _ in range(8 * SCALE):
            tags = rng.integers(3, size=8).tolist()
            arrays = [numbers(rng.choice(LENGTHS) // 3, mark) for mark in range(len(tags))]
            waiting, wanted = list(range(len(tags))), []
            while waiting:
                tag = None if rng.random() < 0.4 else tags[rng.choice(waiting)]
                first = next(each for each in waiting if tag in (None, tags[each]))
                waiting.remove(first)
                wanted.append((None if rng.random() < 0.5 else peer, tag, first))
            early = rng.integers(len(tags) + 1)
            receives = [irecv(comm, source, tag) for source, tag, _ in wanted[:early]]
            sends = [isend(comm, *each) for each in zip(arrays, [peer] * 8, tags, strict=True)]
            receives += [irecv(comm, source, tag) for source, tag, _ in wanted[early:]]
            for i in rng.permutation(len(tags)):
                status, number = MPI.Status(), wanted[i][2]
                assert_same(receives[i].wait(status), arrays[number])
                assert (status.source, status.tag) == (peer, tags[number])
            while not all(request.test() for request in sends):
                pass


def case_requests_end_while_the_rank_is_blocked_in_mpi() -> None:
    sent = numbers(LENGTHS[-1])
    for comm in transports():
        for starts, blocks in [
            (lambda: irecv(comm, peer), lambda: send(comm, sent, peer)),  # noqa: B023
            (lambda: isend(comm, sent, peer), lambda: recv(comm, peer)),  # noqa: B023
        ]:
            result = blocks() if rank else starts()
            comm.Barrier()
            if (received := result if rank else result.wait()) is not None:
                assert_same(received, sent)


def case_threads_share_a_communicator_and_a_tag() -> None:
    for comm in transports():
        with ThreadPoolExecutor(6) as pool:
            arrays = [numbers(LENGTHS[mark % 4] // 2, mark) for mark in range(24)]
            jobs = [
                (pool.submit(recv, comm), pool.submit(send, comm, array, peer)) for array in arrays
            ]
            received = sorted((receive.result() for receive, _ in jobs), key=lambda each: each[0])
        for array, expected, (_, sending) in zip(received, arrays, jobs, strict=True):
            assert_same(array, expected)
            assert sending.result() is None


def case_ctrl_c_stops_a_wait() -> None:
    for comm in transports():
        request = irecv(comm, peer, 1)
        with ctrl_c():
            recv(comm, peer, 0)
        with ctrl_c():
            request.wait()
        long = numbers(LENGTHS[-1])
        with ctrl_c():
            send(comm, long, peer, 2)
        comm.Barrier()
        for tag in range(3):
            isend(comm, np.array(tag), peer, tag)
        with pytest.raises(ValueError, match="did not finish"):
            recv(comm, peer, 2)
        assert [recv(comm, peer, 0), request.wait(), recv(comm, peer, 2)] == [0, 1, 2]
        comm.Barrier()


def case_requests_keep_their_arrays_and_can_be_ended() -> None:
    for comm in transports():
        sent, out = numbers(LENGTHS[-1]), np.zeros(3)
        alive = weakref.ref(sent)
        isend(comm, sent, peer)
        del sent
        assert alive() is not None
        comm.Barrier()
        assert_same(recv(comm), numbers(LENGTHS[-1]))
        irecv(comm, out=out)
        cancelled = irecv(comm, out=out)
        assert cancelled.cancel()
        assert (cancelled.test(), cancelled.wait(), cancelled.cancel()) == (True, None, False)
        comm.Barrier()
        assert sendrecv(comm, np.ones(3), peer).tolist() == [1] * 3
        assert not out.any()
        while alive():
            time.sleep(0.001)
        orphan = irecv(comm)
    with pytest.raises(ValueError, match="freed"):
        orphan.wait()
    with pytest.raises(ValueError, match="freed"):
        recv(comm)


def case_a_request_that_failed_is_collected() -> None:
    def fail() -> object:
        request = irecv(world, out=np.zeros(2))
        send(world, np.zeros(3), peer)
        try:
            request.wait()
        except ValueError as error:
            return weakref.ref(error.received)

    alive = fail()
    gc.collect()
    assert alive() is None


def case_special_ranks_and_groups() -> None:
    status, out = MPI.Status(), np.zeros(2)
    assert sendrecv(world, out, MPI.PROC_NULL, MPI.PROC_NULL, status=status) is None
    assert status.source == MPI.PROC_NULL
    assert recv(world, MPI.PROC_NULL, out=out) is out
    between = MPI.COMM_SELF.Create_intercomm(0, world, peer)
    for length in LENGTHS:
        for comm, mark in (MPI.COMM_SELF, rank), (between, peer):
            received = sendrecv(comm, numbers(length, rank), 0, MPI.ANY_SOURCE, recvtag=MPI.ANY_TAG)
            assert_same(received, numbers(length, mark))
    between.Free()


def case_bad_arguments_send_and_take_nothing() -> None:
    array = np.zeros(4)
    for words, changes in [
        ("communicator", {"comm": None}),
        ("null", {"comm": MPI.COMM_NULL}),
        ("not list", {"array": [1]}),
        ("no rank 2", {"dest": 2}),
        ("no rank", {"dest": MPI.ANY_SOURCE}),
        ("integer", {"dest": None}),
        ("no rank 9", {"source": 9}),
        ("tag", {"sendtag": -5}),
        ("tag", {"recvtag": 2**40}),
        ("read-only", {"out": bytes(4)}),
        ("overlaps", {"out": np.lib.stride_tricks.as_strided(array, strides=(0,))}),
        ("framework", {"framework": "jax"}),
        ("overflow", {"overflow": "wrap"}),
        ("MPI.Status", {"status": 1}),
    ]:
        with pytest.raises(stridepack.Error, match=words):
            sendrecv(**{"comm": world, "array": array, "dest": peer} | changes)
    assert sendrecv(world, np.array(7), peer) == 7


def case_shared_memory_ends_with_the_communicator() -> None:
    def segments() -> int:
        gc.collect()
        return Path("/proc/self/maps").read_text().count("/SYSV")

    sendrecv(world, np.array(0), peer)
    before = segments()
    assert [segments() - before for _ in transports()] == [2, 0]


def case_what_is_left_ends_with_mpi() -> None:
    """It must be the last."""
    request, halo = irecv(world), stridepack.Halo(world.Create_cart([2], [True]), np.zeros(4))
    halo.start()
    MPI.Finalize()
    for call in (request.wait, halo.wait, lambda: recv(world), lambda: stridepack.Halo(world, [])):
        with pytest.raises(ValueError, match=r"freed|ended|Finalize"):
            call()


if __name__ == "__main__":
    for case in sys.argv[1:]:
        globals()[case]()
        print("passed")
