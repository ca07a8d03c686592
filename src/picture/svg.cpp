// Draws a memory map. The image has no ids or styles, which would clash in a notebook's page, and
// brings its own background, since it can't know the page's.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

#include "base/wording.hpp"
#include "picture/memory_map.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/notation.hpp"
#include "stridepack/picture.hpp"

namespace stridepack::detail {
namespace {

// In pixels. Text is monospaced, so its width is known.
constexpr int image_width = 720;
constexpr int margin = 16;
constexpr int line_height = 18;
constexpr double letter_width = 7.3;
constexpr int widest_cell = 40;
constexpr int tallest_grid = 504;

constexpr int shades = 64;
constexpr std::string_view paper = "#fff";
constexpr std::string_view ink = "#1f2328";
constexpr std::string_view faint_ink = "#59636e";
constexpr std::string_view unused_colour = "#e6e9ed";
constexpr std::string_view overlap_colour = "#f5222d";
constexpr std::string_view pale = R"( fill-opacity=".6")";

/// From dark blue to yellow. Lightness rises all the way, so the order shows without colour vision.
std::string colour_of(int shade) {
  constexpr std::array<std::array<double, 3>, 4> stops{
      {{48, 34, 120}, {30, 115, 165}, {60, 185, 135}, {245, 215, 55}}};
  const double at = shade * (stops.size() - 1.0) / (shades - 0.999);
  const auto below = static_cast<std::size_t>(at);
  std::string colour = "#";
  for (std::size_t i = 0; i < 3; ++i) {
    const double level = std::lerp(stops[below][i], stops[below + 1][i], at - std::floor(at));
    colour += fmt::format("{:02x}", std::lround(level));
  }
  return colour;
}

int width_of(std::size_t letters) {
  return static_cast<int>(static_cast<double>(letters) * letter_width);
}

std::string box(int x, int y, int width, int height) {
  return fmt::format("M{} {}h{}v{}h-{}z", x, y, width, height, width);
}

std::string corner(int right, int top, int side) {
  return fmt::format("M{} {}h{}v{}z", right - side, top, side, side);
}

class Drawing {
 public:
  Drawing(const Datatype& type, std::int64_t count)
      : map_(map_memory(type, count)), size_(packed_size(type, count)) {
    constexpr std::size_t longest_title = 92;
    std::string title = to_string(type);
    if (title.size() > longest_title) title.replace(longest_title - 4, std::string::npos, " ...");
    write(margin, y_ += line_height - 6, title, R"( font-weight="bold")");
    write_line(fmt::format("{}, {} packed, extent {}", counted(count, "item"),
                           counted(size_, "byte"), type.extent()));
    if (size_ == 0) return;
    draw_memory();
    draw_stream();
  }

  [[nodiscard]] std::string svg() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}")"
        R"( role="img" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12")"
        R"( fill="{2}">)"
        "\n<title>The bytes that a datatype moves, coloured by their order</title>\n"
        R"(<rect x=".5" y=".5" width="{3}" height="{4}" rx="6" fill="{5}" stroke="#d0d7de"/>)"
        "\n{6}</svg>\n",
        image_width, y_ + margin, ink, image_width - 1, y_ + margin - 1, paper, body_);
  }

 private:
  /// `text` needs no escapes: the printer writes no `<` or `&`, and none of the user's own words.
  void write(int x, int y, std::string_view text, std::string_view attributes = {}) {
    fmt::format_to(std::back_inserter(body_), "<text x=\"{}\" y=\"{}\"{}>{}</text>\n", x, y,
                   attributes, text);
  }

  void write_faint(int x, int y, std::string_view text, std::string_view anchor = "start") {
    write(x, y, text, fmt::format(R"( fill="{}" text-anchor="{}")", faint_ink, anchor));
  }

  void write_line(std::string_view text) { write_faint(margin, y_ += line_height, text); }

  void fill(std::string_view colour, std::string_view path, std::string_view attributes = {}) {
    if (path.empty()) return;
    fmt::format_to(std::back_inserter(body_), "<path fill=\"{}\" d=\"{}\"{}/>\n", colour, path,
                   attributes);
  }

  void draw_memory() {
    const auto offset_of = [&](int row) {
      return fmt::to_string(map_.first_offset + row * map_.cell_rows * map_.row_bytes);
    };
    left_ = margin + 8 + width_of(std::max(offset_of(0).size(), offset_of(map_.rows - 1).size()));
    cell_width_ = std::min(widest_cell, (image_width - margin - left_) / map_.columns);
    cell_height_ = std::min({cell_width_, 30, tallest_grid / map_.rows});
    if (map_.cell_rows > 1) cell_height_ = std::min(cell_height_, 10);
    if (map_.whole_cells && cell_height_ < 14)
      cell_width_ = std::min(cell_width_, 2 * cell_height_);
    if (map_.rows < 8) cell_height_ = std::max(cell_height_, 20);

    y_ += line_height / 2;
    write(margin, y_ += line_height,
          fmt::format("Memory in rows of {}{}", counted(map_.row_bytes, "byte"),
                      map_.exact ? "" : ", estimated from a sample"));
    y_ += line_height;
    const int label_width = width_of(fmt::formatted_size("+{} ", map_.row_bytes));
    for (int column = 0, step = 1; column < map_.columns; column += step) {
      while (step * cell_width_ < label_width) step *= 2;
      const int x = left_ + column * cell_width_;
      if (x + label_width > image_width) break;
      write_faint(x, y_, fmt::format("+{}", column * map_.cell_bytes));
    }
    y_ += 5;
    for (int row = 0, step = 1; row < map_.rows; row += step) {
      while (step * cell_height_ < line_height - 2) step *= 2;
      write_faint(left_ - 8, y_ + row * cell_height_ + cell_height_ / 2 + 4, offset_of(row), "end");
    }
    draw_cells();
  }

  void draw_cells() {
    const int width = cell_width_ - 1;
    const int height = cell_height_ - 1;
    const int digits = static_cast<int>(fmt::formatted_size("{}", size_ / map_.cell_bytes - 1));
    const bool numbered = map_.whole_cells && height >= 13 && 6 * digits <= width;
    // An estimate of a full cell is some way off, either way.
    const double slack = map_.exact ? 0 : 0.3;
    std::array<std::string, shades> used;
    std::array<std::string, shades> partly_used;
    std::string unused;
    std::string overlaps;
    std::string numbers;
    bool any_part = false;
    for (int row = 0; row < map_.rows; ++row) {
      for (int column = 0; column < map_.columns; ++column) {
        const MemoryMap::Cell& cell = map_.cells[row * map_.columns + column];
        const Int128 room = map_.room(row, column);
        if (room == 0) continue;
        const int x = left_ + column * cell_width_;
        const int y = y_ + row * cell_height_;
        const double share = static_cast<double>(cell.used_bytes) / static_cast<double>(room);
        const bool part = share < 1 - slack;
        if (cell.used_bytes == 0) {
          unused += box(x, y, width, height);
          continue;
        }

        const double place = cell.place_sum / static_cast<double>(cell.used_bytes);
        const int shade = std::min(shades - 1, static_cast<int>(place * shades));
        (part ? partly_used : used)[shade] += box(x, y, width, height);
        any_part |= part;
        if (share > 1 + slack) overlaps += corner(x + width, y, std::min(height / 2 + 1, 9));
        if (!numbered) continue;
        numbers +=
            fmt::format(R"(<text x="{}" y="{}"{}>{}</text>)", x + width / 2, y + height / 2 + 4,
                        shade < shades / 2 ? R"( fill="#fff")" : "", order_of(cell));
      }
    }
    fill(unused_colour, unused);
    for (int shade = 0; shade < shades; ++shade) {
      fill(colour_of(shade), used[shade]);
      fill(colour_of(shade), partly_used[shade], pale);
    }
    fill(overlap_colour, overlaps, R"( stroke="#fff" stroke-width=".5")");
    if (numbered) body_ += R"(<g font-size="10" text-anchor="middle">)" + numbers + "</g>\n";
    y_ += map_.rows * cell_height_;
    draw_key(numbered, any_part, !overlaps.empty());
  }

  /// Both turns of a cell that is moved twice, if they fit.
  [[nodiscard]] std::string order_of(const MemoryMap::Cell& cell) const {
    const Int128 first = cell.first / map_.cell_bytes;
    std::string both = fmt::format("{},{}", first, cell.last / map_.cell_bytes);
    const bool twice = cell.used_bytes == 2 * map_.cell_bytes;
    return twice && 6 * std::ssize(both) < cell_width_ ? both : fmt::to_string(first);
  }

  void draw_key(bool numbered, bool any_part, bool any_overlap) {
    y_ += 4;
    write_line(
        fmt::format("A cell is {}{}{}", counted(map_.cell_bytes, "byte"),
                    map_.cell_rows == 1 ? "" : fmt::format(" of each of {} rows", map_.cell_rows),
                    numbered ? ". Its number is its place in the packed order" : ""));
    y_ += line_height;
    int x = margin;
    const auto entry = [&](std::string_view text, std::string_view colour, std::string_view style) {
      fill(colour, colour == overlap_colour ? corner(x + 12, y_ - 10, 12) : box(x, y_ - 10, 12, 12),
           style);
      write_faint(x + 18, y_, text);
      x += 36 + width_of(text.size());
    };
    entry("moved", colour_of(shades / 3), {});
    if (any_part) entry("partly moved", colour_of(shades / 3), pale);
    entry("not moved", unused_colour, {});
    if (any_overlap) entry("moved more than once", overlap_colour, {});
  }

  void draw_stream() {
    constexpr int step = (image_width - 2 * margin) / shades;
    y_ += line_height / 2;
    write(margin, y_ += line_height, "Colours follow the order of the packed bytes");
    y_ += 6;
    for (int shade = 0; shade < shades; ++shade) {
      fill(colour_of(shade),
           box(margin + shade * step, y_, step + (shade + 1 < shades ? 1 : 0), 12));
    }
    y_ += 26;
    write_faint(margin, y_, "0");
    write_faint(margin + shades * step, y_, fmt::to_string(size_), "end");
  }

  MemoryMap map_;
  std::int64_t size_;
  std::string body_;
  int y_ = margin;  ///< The last baseline, or the top of what comes next.
  int left_ = 0;    ///< Of the grid.
  int cell_width_ = 0;
  int cell_height_ = 0;
};

}  // namespace
}  // namespace stridepack::detail

namespace stridepack {

std::string to_svg(const Datatype& type, std::int64_t count) {
  return detail::Drawing(type, count).svg();
}

}  // namespace stridepack
