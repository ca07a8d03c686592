// The C API, for C11 and later. Names follow the C++ API, whose headers have the details.
//
// A function that can fail returns a status, and sets its outputs only on success. A pointer may be
// null only where that is said, or where its count or size is zero.
#ifndef STRIDEPACK_H
#define STRIDEPACK_H
// NOLINTBEGIN(modernize-*,performance-enum-size): this is C

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#include "stridepack/api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum stridepack_status {
  STRIDEPACK_OK = 0,
  STRIDEPACK_ERROR_INVALID_ARGUMENT = 1,
  STRIDEPACK_ERROR_OVERFLOW = 2,
  STRIDEPACK_ERROR_LIMIT = 3,
  STRIDEPACK_ERROR_OUT_OF_BOUNDS = 4,
  STRIDEPACK_ERROR_OVERLAP = 5,
  STRIDEPACK_ERROR_MISMATCH = 6,
  STRIDEPACK_ERROR_VALUE = 7,
  STRIDEPACK_ERROR_SYNTAX = 8,
  STRIDEPACK_ERROR_MPI = 9,
  STRIDEPACK_ERROR_OUT_OF_MEMORY = 100,
  STRIDEPACK_ERROR_HOOK = 101,     ///< A hook did not return 0.
  STRIDEPACK_ERROR_UNKNOWN = 102,  ///< Any other failure, such as a C++ exception from a hook.
} stridepack_status;

/// The message of this thread's latest failure, or "". Valid until its next failure.
STRIDEPACK_API const char* stridepack_last_error(void);

/// Of the library that is loaded, such as "1.2.3".
STRIDEPACK_API const char* stridepack_version(void);

// Datatypes

/// Immutable, and safe to use from many threads. Whatever is made from a datatype keeps it alive,
/// so a handle may be freed at any time.
typedef struct stridepack_datatype stridepack_datatype;

/// The predefined types. Numbers count bits.
typedef int stridepack_basic;
enum {
  STRIDEPACK_INT8,
  STRIDEPACK_INT16,
  STRIDEPACK_INT32,
  STRIDEPACK_INT64,
  STRIDEPACK_INT128,
  STRIDEPACK_UINT8,
  STRIDEPACK_UINT16,
  STRIDEPACK_UINT32,
  STRIDEPACK_UINT64,
  STRIDEPACK_UINT128,
  STRIDEPACK_FLOAT16,
  STRIDEPACK_BFLOAT16,
  STRIDEPACK_FLOAT32,
  STRIDEPACK_FLOAT64,
  STRIDEPACK_FLOAT128,
  STRIDEPACK_LONG_DOUBLE,
  STRIDEPACK_COMPLEX32,
  STRIDEPACK_COMPLEX64,
  STRIDEPACK_COMPLEX128,
  STRIDEPACK_LONG_DOUBLE_COMPLEX,
  STRIDEPACK_BOOL,
  STRIDEPACK_CHAR,
  STRIDEPACK_BYTE,
  STRIDEPACK_WCHAR,
  STRIDEPACK_LONG,
  STRIDEPACK_UNSIGNED_LONG,
};

typedef int stridepack_order;
enum { STRIDEPACK_ORDER_C, STRIDEPACK_ORDER_FORTRAN };

typedef int stridepack_distribution;
enum {
  STRIDEPACK_DISTRIBUTION_BLOCK,
  STRIDEPACK_DISTRIBUTION_CYCLIC,
  STRIDEPACK_DISTRIBUTION_NONE,
};
enum { STRIDEPACK_DEFAULT_DARG = -1 };

/// The handle is never freed. Null if `basic` is none of the above.
STRIDEPACK_API const stridepack_datatype* stridepack_predefined(stridepack_basic basic);

// Each constructor has MPI's arguments, and gives a handle for `stridepack_datatype_free`.

STRIDEPACK_API stridepack_status stridepack_contiguous(int64_t count,
                                                       const stridepack_datatype* type,
                                                       stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_vector(int64_t count, int64_t blocklen, int64_t stride,
                                                   const stridepack_datatype* type,
                                                   stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_hvector(int64_t count, int64_t blocklen,
                                                    int64_t stride_bytes,
                                                    const stridepack_datatype* type,
                                                    stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_indexed(int64_t count, const int64_t* blocklens,
                                                    const int64_t* displacements,
                                                    const stridepack_datatype* type,
                                                    stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_hindexed(int64_t count, const int64_t* blocklens,
                                                     const int64_t* displacements_bytes,
                                                     const stridepack_datatype* type,
                                                     stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_indexed_block(int64_t count, int64_t blocklen,
                                                          const int64_t* displacements,
                                                          const stridepack_datatype* type,
                                                          stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_hindexed_block(int64_t count, int64_t blocklen,
                                                           const int64_t* displacements_bytes,
                                                           const stridepack_datatype* type,
                                                           stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_structure(int64_t count, const int64_t* blocklens,
                                                      const int64_t* displacements_bytes,
                                                      const stridepack_datatype* const* types,
                                                      stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_subarray(int64_t dimensions, const int64_t* sizes,
                                                     const int64_t* subsizes, const int64_t* starts,
                                                     stridepack_order order,
                                                     const stridepack_datatype* type,
                                                     stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_darray(
    int64_t nprocs, int64_t rank, int64_t dimensions, const int64_t* gsizes,
    const stridepack_distribution* distributions, const int64_t* dargs, const int64_t* psizes,
    stridepack_order order, const stridepack_datatype* type, stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_region(int64_t rows, int64_t vstride, int64_t width,
                                                   int64_t hstride, const stridepack_datatype* type,
                                                   stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_masked(int64_t count, const bool* mask,
                                                   const stridepack_datatype* type,
                                                   stridepack_datatype** result);
STRIDEPACK_API stridepack_status stridepack_resized(int64_t lb_bytes, int64_t extent_bytes,
                                                    const stridepack_datatype* type,
                                                    stridepack_datatype** result);

/// Another handle to the same type.
STRIDEPACK_API stridepack_status stridepack_datatype_clone(const stridepack_datatype* type,
                                                           stridepack_datatype** result);
/// Does nothing for null or a predefined handle.
STRIDEPACK_API void stridepack_datatype_free(stridepack_datatype* type);

/// Of one item, and in bytes apart from `elements`.
typedef struct stridepack_properties {
  int64_t size;
  int64_t elements;
  int64_t lb;
  int64_t extent;
  int64_t true_lb;
  int64_t true_extent;
  int64_t alignment;
} stridepack_properties;

STRIDEPACK_API stridepack_status stridepack_datatype_properties(const stridepack_datatype* type,
                                                                stridepack_properties* result);

/// The mean length of the contiguous blocks of `count` items. Long ones favour segments.
STRIDEPACK_API stridepack_status stridepack_mean_block_bytes(const stridepack_datatype* type,
                                                             int64_t count, int64_t* result);

STRIDEPACK_API stridepack_status stridepack_signature(const stridepack_datatype* type,
                                                      int64_t count, uint64_t* result);
STRIDEPACK_API stridepack_status stridepack_signature_of_elements(const stridepack_datatype* type,
                                                                  int64_t elements,
                                                                  uint64_t* result);

// Notation

/// The text need not end in a zero byte.
STRIDEPACK_API stridepack_status stridepack_parse(const char* text, size_t length,
                                                  stridepack_datatype** result);
/// Gives text that ends in a zero byte, for `stridepack_string_free`.
STRIDEPACK_API stridepack_status stridepack_to_string(const stridepack_datatype* type,
                                                      char** result);
/// Does nothing for null.
STRIDEPACK_API void stridepack_string_free(char* text);

// Memory

/// The memory that a layout describes, with the layout's offset 0 at `data + origin_bytes`. If it
/// is `unchecked`, `size` is ignored, and `data` is null for displacements that are addresses.
typedef struct stridepack_memory {
  void* data;
  size_t size;
  int64_t origin_bytes;
  bool unchecked;
} stridepack_memory;

typedef struct stridepack_const_memory {
  const void* data;
  size_t size;
  int64_t origin_bytes;
  bool unchecked;
} stridepack_const_memory;

// Options

typedef int stridepack_checksum;
enum { STRIDEPACK_CHECKSUM_NONE, STRIDEPACK_CHECKSUM_CRC32C };

typedef int stridepack_encoding;
enum { STRIDEPACK_ENCODING_NATIVE, STRIDEPACK_ENCODING_EXTERNAL32, STRIDEPACK_ENCODING_SWAPPED };

typedef int stridepack_overflow;
enum { STRIDEPACK_OVERFLOW_SATURATE, STRIDEPACK_OVERFLOW_NAN, STRIDEPACK_OVERFLOW_ERROR };

typedef int stridepack_reduction;
enum {
  STRIDEPACK_REDUCTION_NONE,
  STRIDEPACK_REDUCTION_SUM,
  STRIDEPACK_REDUCTION_PRODUCT,
  STRIDEPACK_REDUCTION_MIN,
  STRIDEPACK_REDUCTION_MAX,
  STRIDEPACK_REDUCTION_MINLOC,
  STRIDEPACK_REDUCTION_MAXLOC,
  STRIDEPACK_REDUCTION_LOGICAL_AND,
  STRIDEPACK_REDUCTION_LOGICAL_OR,
  STRIDEPACK_REDUCTION_LOGICAL_XOR,
  STRIDEPACK_REDUCTION_BITWISE_AND,
  STRIDEPACK_REDUCTION_BITWISE_OR,
  STRIDEPACK_REDUCTION_BITWISE_XOR,
};

/// Dtypes go by name, such as "bfloat16".
typedef struct stridepack_cast {
  const char* stream;  ///< Null for no cast.
  stridepack_overflow overflow;
  const char* memory;  ///< Null if it is the predefined type.
} stridepack_cast;

/// A hook returns 0. Any other value stops the call, which returns `STRIDEPACK_ERROR_HOOK`. A hook
/// may end its thread, but must not leave by `longjmp`.
typedef int (*stridepack_copy_hook)(void* to, const void* from, size_t bytes, void* context);
typedef int (*stridepack_checksum_hook)(const void* piece, size_t bytes, void* context);

/// Zeros are the defaults, and so is a null pointer to options. Nothing points to them after a
/// call.
typedef struct stridepack_options {
  stridepack_checksum checksum;
  stridepack_encoding encoding;
  stridepack_cast cast;
  stridepack_reduction reduction;
  int threads;  ///< The most that a call may use. 0 is 1.
  stridepack_copy_hook copy_hook;
  void* copy_context;
  stridepack_checksum_hook checksum_hook;
  void* checksum_context;
} stridepack_options;

// Whole messages. `bytes`, which may be null, gets the length of the stream.

STRIDEPACK_API stridepack_status stridepack_pack(const stridepack_datatype* type, int64_t count,
                                                 stridepack_const_memory memory, void* packed,
                                                 size_t capacity, const stridepack_options* options,
                                                 int64_t* bytes);
STRIDEPACK_API stridepack_status stridepack_unpack(const stridepack_datatype* type, int64_t count,
                                                   const void* packed, size_t capacity,
                                                   stridepack_memory memory,
                                                   const stridepack_options* options,
                                                   int64_t* bytes);
STRIDEPACK_API stridepack_status stridepack_copy(const stridepack_datatype* from_type,
                                                 int64_t from_count, stridepack_const_memory from,
                                                 const stridepack_datatype* to_type,
                                                 int64_t to_count, stridepack_memory to,
                                                 int64_t* bytes);

STRIDEPACK_API stridepack_status stridepack_packed_size(const stridepack_datatype* type,
                                                        int64_t count,
                                                        const stridepack_options* options,
                                                        int64_t* result);

/// What the start of a packed stream holds.
typedef struct stridepack_item_counts {
  int64_t items;
  int64_t elements;
  bool ends_on_item;
  bool ends_on_element;
} stridepack_item_counts;

STRIDEPACK_API stridepack_status stridepack_counts(const stridepack_datatype* type, int64_t bytes,
                                                   const stridepack_options* options,
                                                   stridepack_item_counts* result);

// Fragments. `bytes`, which may be null, gets how much of one was used: 0 at the end of the stream.

/// These two move the stream's bytes from `position`, with no options and no convertor.
STRIDEPACK_API stridepack_status stridepack_pack_fragment(const stridepack_datatype* type,
                                                          int64_t count,
                                                          stridepack_const_memory memory,
                                                          int64_t position, void* fragment,
                                                          size_t size, size_t* bytes);
STRIDEPACK_API stridepack_status stridepack_unpack_fragment(const stridepack_datatype* type,
                                                            int64_t count, int64_t position,
                                                            const void* fragment, size_t size,
                                                            stridepack_memory memory,
                                                            size_t* bytes);

/// A packer or an unpacker. It serves one thread at a time, and does not keep the memory alive.
typedef struct stridepack_convertor stridepack_convertor;

STRIDEPACK_API stridepack_status stridepack_packer(const stridepack_datatype* type, int64_t count,
                                                   stridepack_const_memory memory,
                                                   const stridepack_options* options,
                                                   stridepack_convertor** result);
STRIDEPACK_API stridepack_status stridepack_unpacker(const stridepack_datatype* type, int64_t count,
                                                     stridepack_memory memory,
                                                     const stridepack_options* options,
                                                     stridepack_convertor** result);
/// The clone goes on independently, with the same hooks and contexts.
STRIDEPACK_API stridepack_status stridepack_convertor_clone(const stridepack_convertor* convertor,
                                                            stridepack_convertor** result);
/// Does nothing for null.
STRIDEPACK_API void stridepack_convertor_free(stridepack_convertor* convertor);

STRIDEPACK_API stridepack_status stridepack_convertor_pack(stridepack_convertor* packer,
                                                           void* fragment, size_t size,
                                                           size_t* bytes);
STRIDEPACK_API stridepack_status stridepack_convertor_unpack(stridepack_convertor* unpacker,
                                                             const void* fragment, size_t size,
                                                             size_t* bytes);
/// Moves nothing, but lists the memory of the next `max_bytes` or fewer in the start of `batch`,
/// and advances past them.
STRIDEPACK_API stridepack_status stridepack_convertor_segments(stridepack_convertor* convertor,
                                                               struct iovec* batch, size_t capacity,
                                                               int64_t max_bytes, size_t* filled);

STRIDEPACK_API stridepack_status stridepack_convertor_seek(stridepack_convertor* convertor,
                                                           int64_t position);
STRIDEPACK_API stridepack_status stridepack_convertor_restart(stridepack_convertor* convertor);

STRIDEPACK_API stridepack_status stridepack_convertor_size(const stridepack_convertor* convertor,
                                                           int64_t* result);
STRIDEPACK_API stridepack_status
stridepack_convertor_position(const stridepack_convertor* convertor, int64_t* result);
STRIDEPACK_API stridepack_status stridepack_convertor_counts(const stridepack_convertor* convertor,
                                                             stridepack_item_counts* result);
STRIDEPACK_API stridepack_status
stridepack_convertor_checksum(const stridepack_convertor* convertor, uint32_t* result);

// Views

/// A strided tensor. It is immutable, and does not keep its memory alive.
typedef struct stridepack_view stridepack_view;

/// Element (0, 0, ...) lies at the memory's origin. `dtype` is a name, such as "float64". Null
/// strides are those of C order without gaps.
STRIDEPACK_API stridepack_status stridepack_view_create(stridepack_memory memory, const char* dtype,
                                                        int64_t rank, const int64_t* shape,
                                                        const int64_t* strides_bytes,
                                                        stridepack_view** result);
/// The view is read-only.
STRIDEPACK_API stridepack_status stridepack_view_create_const(stridepack_const_memory memory,
                                                              const char* dtype, int64_t rank,
                                                              const int64_t* shape,
                                                              const int64_t* strides_bytes,
                                                              stridepack_view** result);
/// Does nothing for null.
STRIDEPACK_API void stridepack_view_free(stridepack_view* view);

// Each gives a new view of the same memory. A list has one entry for each axis.

STRIDEPACK_API stridepack_status stridepack_view_region(const stridepack_view* view,
                                                        const int64_t* starts, const int64_t* shape,
                                                        stridepack_view** result);
/// As in Python, where an end that is left out is `INT64_MIN` or `INT64_MAX`.
STRIDEPACK_API stridepack_status stridepack_view_slice(const stridepack_view* view, int axis,
                                                       int64_t start, int64_t stop, int64_t step,
                                                       stridepack_view** result);
STRIDEPACK_API stridepack_status stridepack_view_select(const stridepack_view* view, int axis,
                                                        int64_t index, stridepack_view** result);
STRIDEPACK_API stridepack_status stridepack_view_permute(const stridepack_view* view,
                                                         const int* axes, stridepack_view** result);

/// The elements in C order, as one item in the memory that the first view was created over.
STRIDEPACK_API stridepack_status stridepack_view_datatype(const stridepack_view* view,
                                                          stridepack_datatype** result);

/// Zeros are the defaults, and so is a null pointer.
typedef struct stridepack_copy_options {
  stridepack_overflow overflow;
  int threads;
} stridepack_copy_options;

/// Casts where the dtypes differ.
STRIDEPACK_API stridepack_status stridepack_view_copy(const stridepack_view* from,
                                                      const stridepack_view* to,
                                                      const stridepack_copy_options* options);
/// The elements in C order, as `dtype`, or as their own if that is null. `bytes` may be null.
STRIDEPACK_API stridepack_status stridepack_view_pack(const stridepack_view* from, void* packed,
                                                      size_t capacity, const char* dtype,
                                                      const stridepack_copy_options* options,
                                                      int64_t* bytes);
STRIDEPACK_API stridepack_status stridepack_view_unpack(const void* packed, size_t capacity,
                                                        const stridepack_view* to,
                                                        const char* dtype,
                                                        const stridepack_copy_options* options,
                                                        int64_t* bytes);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size)
#endif
