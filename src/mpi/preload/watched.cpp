// The other calls by which a program can hear from another process, and so learn that a receive
// that it has freed has arrived. The host gets them as they are.
#include "mpi/host.hpp"
#include "mpi/preload/intercept.hpp"
#include "mpi/preload/requests.hpp"

#if defined(OPEN_MPI) && MPI_VERSION < 4

namespace stridepack::mpi::preload {
namespace {

static_assert(stages_nonblocking_receives);

template <class Host, class... Arguments>
int watched(Host host, Arguments... arguments) {
  const FreedReceiveCheck check;
  return host(arguments...);
}

}  // namespace

// Messages
STRIDEPACK_WRAP(Probe, 4, watched)
STRIDEPACK_WRAP(Iprobe, 5, watched)
STRIDEPACK_WRAP(Mprobe, 5, watched)
STRIDEPACK_WRAP(Improbe, 6, watched)
STRIDEPACK_WRAP(Mrecv, 5, watched)
STRIDEPACK_WRAP(Sendrecv_replace, 9, watched)
STRIDEPACK_WRAP(Buffer_detach, 2, watched)

// Collectives
STRIDEPACK_WRAP(Barrier, 1, watched)
STRIDEPACK_WRAP(Bcast, 5, watched)
STRIDEPACK_WRAP(Gather, 8, watched)
STRIDEPACK_WRAP(Gatherv, 9, watched)
STRIDEPACK_WRAP(Scatter, 8, watched)
STRIDEPACK_WRAP(Scatterv, 9, watched)
STRIDEPACK_WRAP(Allgather, 7, watched)
STRIDEPACK_WRAP(Allgatherv, 8, watched)
STRIDEPACK_WRAP(Alltoall, 7, watched)
STRIDEPACK_WRAP(Alltoallv, 9, watched)
STRIDEPACK_WRAP(Reduce, 7, watched)
STRIDEPACK_WRAP(Allreduce, 6, watched)
STRIDEPACK_WRAP(Reduce_scatter, 6, watched)
STRIDEPACK_WRAP(Reduce_scatter_block, 6, watched)
STRIDEPACK_WRAP(Scan, 6, watched)
STRIDEPACK_WRAP(Exscan, 6, watched)
STRIDEPACK_WRAP(Neighbor_allgather, 7, watched)
STRIDEPACK_WRAP(Neighbor_allgatherv, 8, watched)
STRIDEPACK_WRAP(Neighbor_alltoall, 7, watched)
STRIDEPACK_WRAP(Neighbor_alltoallv, 9, watched)

// Communicators
STRIDEPACK_WRAP(Comm_create, 3, watched)
STRIDEPACK_WRAP(Comm_create_group, 4, watched)
STRIDEPACK_WRAP(Comm_dup, 2, watched)
STRIDEPACK_WRAP(Comm_dup_with_info, 3, watched)
STRIDEPACK_WRAP(Comm_set_info, 2, watched)
STRIDEPACK_WRAP(Comm_split, 4, watched)
STRIDEPACK_WRAP(Comm_split_type, 5, watched)
STRIDEPACK_WRAP(Intercomm_create, 6, watched)
STRIDEPACK_WRAP(Intercomm_merge, 3, watched)
STRIDEPACK_WRAP(Cart_create, 6, watched)
STRIDEPACK_WRAP(Cart_sub, 3, watched)
STRIDEPACK_WRAP(Graph_create, 6, watched)
STRIDEPACK_WRAP(Dist_graph_create, 9, watched)
STRIDEPACK_WRAP(Dist_graph_create_adjacent, 10, watched)
STRIDEPACK_WRAP(Comm_accept, 5, watched)
STRIDEPACK_WRAP(Comm_connect, 5, watched)
STRIDEPACK_WRAP(Comm_join, 2, watched)
STRIDEPACK_WRAP(Comm_spawn, 8, watched)
STRIDEPACK_WRAP(Comm_spawn_multiple, 9, watched)
STRIDEPACK_WRAP(Lookup_name, 3, watched)

// Windows
STRIDEPACK_WRAP(Win_create, 6, watched)
STRIDEPACK_WRAP(Win_create_dynamic, 3, watched)
STRIDEPACK_WRAP(Win_allocate, 6, watched)
STRIDEPACK_WRAP(Win_allocate_shared, 6, watched)
STRIDEPACK_WRAP(Win_free, 1, watched)
STRIDEPACK_WRAP(Win_set_info, 2, watched)
STRIDEPACK_WRAP(Win_fence, 2, watched)
STRIDEPACK_WRAP(Win_start, 3, watched)
STRIDEPACK_WRAP(Win_complete, 1, watched)
STRIDEPACK_WRAP(Win_wait, 1, watched)
STRIDEPACK_WRAP(Win_test, 2, watched)
STRIDEPACK_WRAP(Win_lock, 4, watched)
STRIDEPACK_WRAP(Win_lock_all, 2, watched)
STRIDEPACK_WRAP(Win_unlock, 2, watched)
STRIDEPACK_WRAP(Win_unlock_all, 1, watched)
STRIDEPACK_WRAP(Win_flush, 2, watched)
STRIDEPACK_WRAP(Win_flush_all, 1, watched)
STRIDEPACK_WRAP(Win_flush_local, 2, watched)
STRIDEPACK_WRAP(Win_flush_local_all, 1, watched)
STRIDEPACK_WRAP(Win_sync, 1, watched)

// Files
STRIDEPACK_WRAP(File_open, 5, watched)
STRIDEPACK_WRAP(File_close, 1, watched)
STRIDEPACK_WRAP(File_sync, 1, watched)
STRIDEPACK_WRAP(File_set_size, 2, watched)
STRIDEPACK_WRAP(File_preallocate, 2, watched)
STRIDEPACK_WRAP(File_set_info, 2, watched)
STRIDEPACK_WRAP(File_set_view, 6, watched)
STRIDEPACK_WRAP(File_set_atomicity, 2, watched)
STRIDEPACK_WRAP(File_seek_shared, 3, watched)
STRIDEPACK_WRAP(File_get_position_shared, 2, watched)
STRIDEPACK_WRAP(File_read, 5, watched)
STRIDEPACK_WRAP(File_read_at, 6, watched)
STRIDEPACK_WRAP(File_read_shared, 5, watched)
STRIDEPACK_WRAP(File_write_shared, 5, watched)
STRIDEPACK_WRAP(File_read_all, 5, watched)
STRIDEPACK_WRAP(File_read_all_end, 3, watched)
STRIDEPACK_WRAP(File_read_at_all, 6, watched)
STRIDEPACK_WRAP(File_read_at_all_end, 3, watched)
STRIDEPACK_WRAP(File_read_ordered, 5, watched)
STRIDEPACK_WRAP(File_read_ordered_end, 3, watched)
STRIDEPACK_WRAP(File_write_all, 5, watched)
STRIDEPACK_WRAP(File_write_all_end, 3, watched)
STRIDEPACK_WRAP(File_write_at_all, 6, watched)
STRIDEPACK_WRAP(File_write_at_all_end, 3, watched)
STRIDEPACK_WRAP(File_write_ordered, 5, watched)
STRIDEPACK_WRAP(File_write_ordered_end, 3, watched)

#if OMPI_MAJOR_VERSION >= 5
STRIDEPACK_WRAP(Parrived, 3, watched)
STRIDEPACK_WRAP(Comm_create_from_group, 5, watched)
STRIDEPACK_WRAP(Intercomm_create_from_groups, 8, watched)
#endif

}  // namespace stridepack::mpi::preload

#endif
