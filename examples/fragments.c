// Moves the columns of a matrix through 100-byte fragments that arrive last first, as a transport
// might deliver them, and checks them with a CRC.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <stridepack/stridepack.h>

enum { rows = 40, columns = 30, first_column = 10, width = 5, fragment_bytes = 100 };

static void check(stridepack_status status) {
  if (status == STRIDEPACK_OK) return;
  fprintf(stderr, "fragments: %s\n", stridepack_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  static double sent[rows][columns];
  static double received[rows][columns];
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) sent[i][j] = 100 * i + j;
  }

  stridepack_datatype* band = NULL;
  check(stridepack_subarray(2, (int64_t[]){rows, columns}, (int64_t[]){rows, width},
                            (int64_t[]){0, first_column}, STRIDEPACK_ORDER_C,
                            stridepack_predefined(STRIDEPACK_FLOAT64), &band));

  const stridepack_options options = {.checksum = STRIDEPACK_CHECKSUM_CRC32C};
  const stridepack_const_memory from = {.data = sent, .size = sizeof sent};
  const stridepack_memory to = {.data = received, .size = sizeof received};
  stridepack_convertor* packer = NULL;
  stridepack_convertor* unpacker = NULL;
  check(stridepack_packer(band, 1, from, &options, &packer));
  check(stridepack_unpacker(band, 1, to, &options, &unpacker));
  stridepack_datatype_free(band);

  int64_t size = 0;
  check(stridepack_convertor_size(packer, &size));
  for (int64_t at = (size - 1) / fragment_bytes * fragment_bytes; at >= 0; at -= fragment_bytes) {
    char fragment[fragment_bytes];
    size_t bytes = 0;
    check(stridepack_convertor_seek(packer, at));
    check(stridepack_convertor_pack(packer, fragment, sizeof fragment, &bytes));
    check(stridepack_convertor_seek(unpacker, at));
    check(stridepack_convertor_unpack(unpacker, fragment, bytes, NULL));
  }

  uint32_t sent_crc = 0;
  uint32_t received_crc = 0;
  check(stridepack_convertor_checksum(packer, &sent_crc));
  check(stridepack_convertor_checksum(unpacker, &received_crc));
  stridepack_convertor_free(packer);
  stridepack_convertor_free(unpacker);

  int wrong = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      const bool inside = j >= first_column && j < first_column + width;
      wrong += received[i][j] != (inside ? sent[i][j] : 0);
    }
  }
  printf("%" PRId64 " bytes, CRC %08" PRIx32 " sent and %08" PRIx32 " received, %d wrong\n", size,
         sent_crc, received_crc, wrong);
  return sent_crc == received_crc && wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
