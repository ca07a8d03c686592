#pragma once

/// Marks what the libraries export. Everything else has hidden visibility.
#define STRIDEPACK_API __attribute__((visibility("default")))
