// The MPI library's C API, in the conventions of stridepack.h. Each function is that of the same
// name in C++, whose headers have the details. Link libstridepack-mpi.
//
// The functions that end in `_create` are collective, and a bad argument fails on every rank.
#ifndef STRIDEPACK_MPI_H
#define STRIDEPACK_MPI_H
// NOLINTBEGIN(modernize-*): this is C

#include <mpi.h>

#include "stridepack/stridepack.h"

#ifdef __cplusplus
extern "C" {
#endif

// Datatypes. An exported one is committed, and is for `MPI_Type_free`.

STRIDEPACK_API stridepack_status stridepack_mpi_import_type(MPI_Datatype handle,
                                                            stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_mpi_export_type(const stridepack_datatype* type,
                                                            MPI_Datatype* result);
STRIDEPACK_API stridepack_status stridepack_mpi_export_share(const stridepack_datatype* type,
                                                             int64_t count, MPI_Datatype* result);

// Messages. `received` may be null.

typedef struct stridepack_mpi_received {
  int source;
  int tag;
  int64_t bytes;
  stridepack_item_counts counts;
} stridepack_mpi_received;

STRIDEPACK_API stridepack_status stridepack_mpi_send(const stridepack_datatype* type, int64_t count,
                                                     stridepack_const_memory memory,
                                                     int destination, int tag, MPI_Comm comm);
STRIDEPACK_API stridepack_status stridepack_mpi_recv(const stridepack_datatype* type, int64_t count,
                                                     stridepack_memory memory, int source, int tag,
                                                     MPI_Comm comm,
                                                     stridepack_mpi_received* received);
STRIDEPACK_API stridepack_status stridepack_mpi_sendrecv(
    const stridepack_datatype* send_type, int64_t send_count, stridepack_const_memory send_memory,
    int destination, int send_tag, const stridepack_datatype* recv_type, int64_t recv_count,
    stridepack_memory recv_memory, int source, int recv_tag, MPI_Comm comm,
    stridepack_mpi_received* received);
/// Waits for a message, and leaves it to be received.
STRIDEPACK_API stridepack_status stridepack_mpi_probe(const stridepack_datatype* type, int source,
                                                      int tag, MPI_Comm comm,
                                                      stridepack_mpi_received* received);

typedef struct stridepack_mpi_request stridepack_mpi_request;

/// The memory may be changed as soon as it returns.
STRIDEPACK_API stridepack_status stridepack_mpi_isend(const stridepack_datatype* type,
                                                      int64_t count, stridepack_const_memory memory,
                                                      int destination, int tag, MPI_Comm comm,
                                                      stridepack_mpi_request** result);
/// The memory must stay unchanged until the request is finished.
STRIDEPACK_API stridepack_status stridepack_mpi_isend_in_place(
    const stridepack_datatype* type, int64_t count, stridepack_const_memory memory, int destination,
    int tag, MPI_Comm comm, stridepack_mpi_request** result);
STRIDEPACK_API stridepack_status stridepack_mpi_irecv(const stridepack_datatype* type,
                                                      int64_t count, stridepack_memory memory,
                                                      int source, int tag, MPI_Comm comm,
                                                      stridepack_mpi_request** result);
/// Finishes the request, frees it and sets it to null, even if it fails. A null one is finished.
STRIDEPACK_API stridepack_status stridepack_mpi_request_wait(stridepack_mpi_request** request,
                                                             stridepack_mpi_received* received);
/// Whether `stridepack_mpi_request_wait` would return at once.
STRIDEPACK_API stridepack_status stridepack_mpi_request_test(stridepack_mpi_request* request,
                                                             bool* result);
/// Gives up an unfinished request. Does nothing for null.
STRIDEPACK_API void stridepack_mpi_request_free(stridepack_mpi_request* request);

// Arrays that the other ranks of a machine can read where they lie.

/// Zeros, aligned to 64 bytes.
STRIDEPACK_API stridepack_status stridepack_mpi_allocate(size_t bytes, void** result);
/// Does nothing for null.
STRIDEPACK_API void stridepack_mpi_free(void* array);

// Exchanges. Freeing one gives up its step, and does nothing for null.

typedef struct stridepack_mpi_face {
  const stridepack_datatype* type;
  int64_t count;
  int neighbour;
  int tag;
} stridepack_mpi_face;

typedef struct stridepack_mpi_exchange stridepack_mpi_exchange;

STRIDEPACK_API stridepack_status stridepack_mpi_exchange_create(
    int64_t send_count, const stridepack_mpi_face* sends, int64_t receive_count,
    const stridepack_mpi_face* receives, MPI_Comm comm, stridepack_mpi_exchange** result);
STRIDEPACK_API stridepack_status stridepack_mpi_exchange_run(stridepack_mpi_exchange* exchange,
                                                             stridepack_const_memory from,
                                                             stridepack_memory to);
STRIDEPACK_API stridepack_status stridepack_mpi_exchange_start(stridepack_mpi_exchange* exchange,
                                                               stridepack_const_memory from,
                                                               stridepack_memory to);
STRIDEPACK_API stridepack_status stridepack_mpi_exchange_accumulate(
    stridepack_mpi_exchange* exchange, stridepack_const_memory ghosts, stridepack_memory owners,
    stridepack_reduction reduction);
STRIDEPACK_API stridepack_status stridepack_mpi_exchange_start_accumulation(
    stridepack_mpi_exchange* exchange, stridepack_const_memory ghosts, stridepack_memory owners,
    stridepack_reduction reduction);
STRIDEPACK_API stridepack_status stridepack_mpi_exchange_test(stridepack_mpi_exchange* exchange,
                                                              bool* result);
STRIDEPACK_API stridepack_status stridepack_mpi_exchange_wait(stridepack_mpi_exchange* exchange);
STRIDEPACK_API void stridepack_mpi_exchange_free(stridepack_mpi_exchange* exchange);

// Halos. A step takes one view for each field, or null for those that the halo was created with.
// The handles of those may be freed at once. Freeing a halo is as for an exchange.

enum { STRIDEPACK_NO_AXIS = INT32_MIN };

/// A rank's block of one array, with its ghosts. A list has an entry for each dimension of the grid
/// of ranks, or is null.
typedef struct stridepack_mpi_field {
  const stridepack_view* view;
  const int64_t (*widths)[2];  ///< The ghosts before and after the block, instead of `width`.
  const int* axes;        ///< The view's axis, or `STRIDEPACK_NO_AXIS`. By default, its first axes.
  const bool* staggered;  ///< Whether the block's last point is the next block's first.
} stridepack_mpi_field;

typedef struct stridepack_mpi_halo stridepack_mpi_halo;

STRIDEPACK_API stridepack_status stridepack_mpi_halo_create(MPI_Comm cartesian, int64_t count,
                                                            const stridepack_mpi_field* fields,
                                                            int64_t width, bool corners,
                                                            stridepack_mpi_halo** result);
STRIDEPACK_API stridepack_status stridepack_mpi_halo_exchange(stridepack_mpi_halo* halo,
                                                              stridepack_view* const* views);
STRIDEPACK_API stridepack_status stridepack_mpi_halo_start(stridepack_mpi_halo* halo,
                                                           stridepack_view* const* views);
STRIDEPACK_API stridepack_status stridepack_mpi_halo_accumulate(stridepack_mpi_halo* halo,
                                                                stridepack_view* const* views,
                                                                stridepack_reduction reduction);
STRIDEPACK_API stridepack_status stridepack_mpi_halo_start_accumulation(
    stridepack_mpi_halo* halo, stridepack_view* const* views, stridepack_reduction reduction);
STRIDEPACK_API stridepack_status stridepack_mpi_halo_test(stridepack_mpi_halo* halo, bool* result);
STRIDEPACK_API stridepack_status stridepack_mpi_halo_wait(stridepack_mpi_halo* halo);
STRIDEPACK_API void stridepack_mpi_halo_free(stridepack_mpi_halo* halo);

// Redistributions. A step takes null for a view that it was created with.

typedef struct stridepack_mpi_redistribution stridepack_mpi_redistribution;

/// An origin is the global index of a view's first element, with an entry for each axis.
STRIDEPACK_API stridepack_status stridepack_mpi_redistribution_create(
    MPI_Comm comm, const stridepack_view* from, const int64_t* from_origin,
    const stridepack_view* to, const int64_t* to_origin, stridepack_overflow overflow,
    stridepack_mpi_redistribution** result);
STRIDEPACK_API stridepack_status
stridepack_mpi_redistribution_run(stridepack_mpi_redistribution* redistribution,
                                  const stridepack_view* from, const stridepack_view* to);
STRIDEPACK_API stridepack_status
stridepack_mpi_redistribution_start(stridepack_mpi_redistribution* redistribution,
                                    const stridepack_view* from, const stridepack_view* to);
STRIDEPACK_API stridepack_status
stridepack_mpi_redistribution_test(stridepack_mpi_redistribution* redistribution, bool* result);
STRIDEPACK_API stridepack_status
stridepack_mpi_redistribution_wait(stridepack_mpi_redistribution* redistribution);
STRIDEPACK_API void stridepack_mpi_redistribution_free(
    stridepack_mpi_redistribution* redistribution);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*)
#endif
