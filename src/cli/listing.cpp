#include "listing.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <map>
#include <span>
#include <system_error>
#include <vector>

#include "base/wording.hpp"
#include "file.hpp"
#include "files/path_meaning.hpp"
#include "json_report.hpp"
#include "layout.hpp"
#include "stridepack/error.hpp"
#include "stridepack/notation.hpp"
#include "stridepack/tensor_file.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::cli {
namespace {

/// A longer cell pushes the rest of its own row aside, and does not widen the table.
constexpr std::size_t widest_column = 100;

bool has_tensor_suffix(const std::string& path) {
  return detail::meaning_of(path).format.has_value();
}

/// Whether it is a file whose start could be notation.
bool may_hold_layout(const std::string& path) {
  std::error_code ignored;
  if (has_tensor_suffix(path) || !std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(BUFSIZ, '\0');
  start.resize(File::open(path, O_RDONLY).read(std::as_writable_bytes(std::span(start))));
  return !start.empty() && start.find('\0') == std::string::npos;
}

TensorFile open_tensors(const std::string& path) {
  try {
    return TensorFile(path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::format || !may_hold_layout(path)) throw;
    throw Error(error.code(), error.what() + layout_file_hint(path));
  }
}

struct Listed {
  std::string name;
  std::string dtype;
  Shape shape;
  std::int64_t elements;
  std::int64_t bytes;
};

Listed listed(const StoredTensor& tensor) {
  return {tensor.name(), std::string(name(tensor.dtype())), tensor.shape(), tensor.elements(),
          tensor.layout().size_bytes()};
}

struct Listing {
  explicit Listing(const TensorFile& file) {
    for (const std::string& name : file.names()) {
      try {
        tensors.push_back(listed(file[name]));
      } catch (const Error& error) {
        refusals.emplace(name, error.what());
        continue;
      }
      if (!file.holds_records(name)) continue;
      Listed& records = tensors.back();
      records.dtype = "record";
      records.shape.pop_back();
      records.elements = Layout(Dtype::bit, records.shape).elements();
    }
    for (const StoredField& field : file.fields()) fields.push_back(listed(field.tensor));
    for (const Listed& tensor : tensors) {
      elements += tensor.elements;
      bytes += tensor.bytes;
    }
  }

  std::vector<Listed> tensors;
  std::vector<Listed> fields;
  std::map<std::string, std::string> refusals;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
};

/// Text from a file must not control the terminal or forge a line. Plain text stays unquoted.
std::string printable(const std::string& text) {
  std::string quoted = fmt::format("{:?}", text);
  const bool plain = quoted.size() == text.size() + 2 && !text.empty() && text.front() != ' ' &&
                     text.back() != ' ';
  return plain ? text : quoted;
}

void print_table(const char* heading, const std::vector<Listed>& entries) {
  if (entries.empty()) return;
  using Row = std::array<std::string, 4>;
  std::vector<Row> rows = {{heading, "dtype", "shape", "bytes"}};
  for (const Listed& entry : entries) {
    rows.push_back({printable(entry.name), entry.dtype, detail::shape_text(entry.shape),
                    std::to_string(entry.bytes)});
  }
  std::array<std::size_t, 4> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].size() <= widest_column) widths[i] = std::max(widths[i], row[i].size());
    }
  }
  fmt::print("\n");
  for (const Row& row : rows) {
    fmt::print("  {:{}}  {:{}}  {:{}}  {:>{}}\n", row[0], widths[0], row[1], widths[1], row[2],
               widths[2], row[3], widths[3]);
  }
}

void print_listing(const TensorFile& file, const Listing& listing) {
  fmt::print("{}: {}, {}, {}\n", name(file.format()),
             detail::counted(std::ssize(listing.tensors), "tensor"),
             detail::counted(listing.elements, "element"), detail::counted(listing.bytes, "byte"));
  if (file.format() == FileFormat::npy) {
    fmt::print("descr {}, {} order\n", file.descr(), file.fortran_order() ? "Fortran" : "C");
  }
  print_table("name", listing.tensors);
  print_table("field", listing.fields);
  if (!listing.refusals.empty()) fmt::print("\nrefused\n");
  for (const auto& [name, cause] : listing.refusals) fmt::print("  {}\n", cause);
  if (!file.metadata().empty()) fmt::print("\nmetadata\n");
  for (const auto& [key, value] : file.metadata()) {
    fmt::print("  {}: {}\n", printable(key), printable(value));
  }
}

void print_listing_json(const TensorFile& file, const Listing& listing) {
  const auto describe = [](const Listed& entry) {
    return Json{{"name", entry.name},
                {"dtype", entry.dtype},
                {"shape", entry.shape},
                {"bytes", entry.bytes}};
  };
  JsonReport json;
  json.add("format", name(file.format()));
  json.add("elements", listing.elements);
  json.add("bytes", listing.bytes);
  json.add("metadata", file.metadata());
  json.add_list("tensors", listing.tensors, describe);
  if (file.format() == FileFormat::npz) json.add("refused", listing.refusals);
  if (file.format() == FileFormat::npy) {
    json.add("descr", file.descr());
    json.add("fortran_order", file.fortran_order());
    json.add_list("fields", listing.fields, describe);
  }
  JsonReport::finish();
}

}  // namespace

bool names_tensor_file(const std::string& argument) {
  if (argument.starts_with('@')) return false;
  try {
    parse(argument);
    return false;
  } catch (const Error&) {
    std::error_code ignored;
    const bool like_path = argument.find('/') < argument.find_first_of("(#=;") &&
                           argument.find(" //") == std::string::npos &&
                           argument.find("/*") == std::string::npos;
    return has_tensor_suffix(argument) || like_path || std::filesystem::exists(argument, ignored);
  }
}

void list_tensors(const std::string& path, bool json) {
  const TensorFile file = open_tensors(path);
  const Listing listing(file);
  if (json) {
    print_listing_json(file, listing);
  } else {
    print_listing(file, listing);
  }
}

}  // namespace stridepack::cli
