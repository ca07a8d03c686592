// Datatypes to and from MPI, and the messages that use them. Link libstridepack-mpi, and call
// between MPI_Init and MPI_Finalize.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/mpi_exchange.hpp"
#include "stridepack/mpi_files.hpp"
#include "stridepack/mpi_halo.hpp"
#include "stridepack/mpi_messages.hpp"
#include "stridepack/mpi_redistribution.hpp"
#include "stridepack/mpi_stream.hpp"

namespace stridepack::mpi {

/// Owns an MPI datatype. It frees the handle, unless that is predefined or MPI has been finalized.
class STRIDEPACK_API Type {
 public:
  /// Holds `MPI_DATATYPE_NULL`, as does a `Type` that was moved from.
  Type() noexcept;
  explicit Type(MPI_Datatype adopted) noexcept : handle_(adopted) {}
  Type(Type&& other) noexcept;
  Type& operator=(Type&& other) noexcept;
  ~Type();

  [[nodiscard]] MPI_Datatype get() const noexcept { return handle_; }

 private:
  MPI_Datatype handle_;
};

/// A datatype that moves the bytes that the MPI library moves for `handle`, with that library's
/// lb and extent. The handle need not be committed, and may be freed afterwards.
///
/// Throws `mpi` if the library reads the type otherwise than its constructors say, and `limit` if
/// the type is nested too deeply or repeats its parts too often to be read.
STRIDEPACK_API Datatype import_type(MPI_Datatype handle);

/// A committed MPI datatype with the typemap and the bounds of `type`.
///
/// Throws `limit` if the type repeats its parts too often for a library that copies them.
STRIDEPACK_API Type export_type(const Datatype& type);

/// `count` items of `type` as one, whose extent covers all their bytes. It is for the side of a
/// gather or a scatter that is one rank's share, where Open MPI mixes the data of different ranks
/// if the extent is smaller than the true extent. Throws as `export_type` does.
STRIDEPACK_API Type export_share(const Datatype& type, std::int64_t count = 1);

}  // namespace stridepack::mpi
