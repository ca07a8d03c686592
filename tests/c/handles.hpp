// What the tests of the C API share.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "stridepack/stridepack.h"

/// Frees its handle.
template <class T, void (*release)(T*)>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { release(handle); }

  T** out() {
    release(std::exchange(handle, nullptr));
    return &handle;
  }
  operator T*() const { return handle; }

  T* handle = nullptr;
};
using Type = Owned<stridepack_datatype, stridepack_datatype_free>;
using View = Owned<stridepack_view, stridepack_view_free>;
using Convertor = Owned<stridepack_convertor, stridepack_convertor_free>;

inline const stridepack_datatype* const letter = stridepack_predefined(STRIDEPACK_CHAR);
inline const stridepack_datatype* const int32 = stridepack_predefined(STRIDEPACK_INT32);

#define ASSERT_OK(call) ASSERT_EQ(call, STRIDEPACK_OK) << stridepack_last_error()
#define EXPECT_FAILS(call, status, words)                                                       \
  do {                                                                                          \
    EXPECT_EQ(call, STRIDEPACK_ERROR_##status);                                                 \
    EXPECT_NE(std::strstr(stridepack_last_error(), words), nullptr) << stridepack_last_error(); \
  } while (false)

inline std::string text_of(const stridepack_datatype* type) {
  Owned<char, stridepack_string_free> text;
  return stridepack_to_string(type, text.out()) == STRIDEPACK_OK ? text.handle
                                                                 : stridepack_last_error();
}

inline void parse(std::string_view text, Type& type) {
  ASSERT_OK(stridepack_parse(text.data(), text.size(), type.out()));
}

template <class Range>
stridepack_const_memory readable(const Range& range) {
  return {range.data(), range.size() * sizeof(range[0]), 0, false};
}
template <class Range>
stridepack_memory writable(Range& range) {
  return {range.data(), range.size() * sizeof(range[0]), 0, false};
}
