// Reading JSON event by event, so that nothing is kept that is not wanted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace stridepack::detail {

/// Each event throws `format` or `limit` if it does not belong.
class JsonReader : public nlohmann::json::json_sax_t {
 public:
  /// Messages call the text `subject`, and count its bytes from `first_byte`.
  JsonReader(std::string_view subject, std::size_t first_byte)
      : subject_(subject), first_byte_(first_byte) {}

  void parse(std::string_view json);

  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool number_integer(std::int64_t /*value*/) override { return other_value(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return other_value();
  }
  bool binary(binary_t& /*value*/) override { return other_value(); }
  bool end_array() override { return ascend(); }
  bool parse_error(std::size_t position, const std::string& token,
                   const nlohmann::json::exception& error) final;

 protected:
  /// A value that no other event has taken. Returns true, or throws.
  virtual bool other_value() = 0;

  /// How many objects and arrays are open.
  [[nodiscard]] int depth() const { return depth_; }
  bool descend();
  bool ascend();

 private:
  std::string_view subject_;
  std::size_t first_byte_;
  int depth_ = 0;
};

}  // namespace stridepack::detail
