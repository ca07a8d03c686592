// Direct copy between layouts of a matrix of doubles.
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "groups.hpp"
#include "message.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/copy.hpp"

namespace stridepack::benchmarks {
namespace {

struct Dimensions {
  const char* name;
  std::int64_t rows;
  std::int64_t columns;
};

using MakeType = Datatype (*)(Dimensions);

Datatype dense(Dimensions shape) { return contiguous(shape.rows * shape.columns, float64); }

Datatype strided(Dimensions shape) { return vector(shape.rows * shape.columns, 1, 2, float64); }

template <std::int64_t first_column = 0>
Datatype rows(Dimensions shape) {
  return subarray({shape.rows, 2 * shape.columns}, {shape.rows, shape.columns}, {0, first_column},
                  Order::c, float64);
}

Datatype transposed(Dimensions shape) {
  return region(shape.rows, 1, shape.columns, shape.rows, float64);
}

/// The faces of a grid that is this many cells deep.
constexpr std::int64_t depth = 4;

template <std::int64_t x>
Datatype x_face(Dimensions shape) {
  return subarray({shape.rows, shape.columns, depth}, {shape.rows, shape.columns, 1}, {0, 0, x},
                  Order::c, float64);
}

template <std::int64_t y>
Datatype y_face(Dimensions shape) {
  return subarray({shape.rows, depth, shape.columns}, {shape.rows, 1, shape.columns}, {0, y, 0},
                  Order::c, float64);
}

struct Sides {
  const char* name;
  MakeType from;
  MakeType to;
  bool one_array = false;
};

void race_copy(Race& race, const Sides& sides, Dimensions shape) {
  const Datatype from_type = sides.from(shape);
  const Datatype to_type = sides.to(shape);
  Buffer destination(to_type.extent());
  Buffer own_source(sides.one_array ? 0 : from_type.extent());
  Buffer packed(from_type.size());
  scramble(destination);
  scramble(own_source);
  const std::span from(sides.one_array ? destination : own_source);
  const std::span to(destination);
  const auto direct = [&] { copy(from_type, from, to_type, to); };

  {
    Buffer expected = destination;
    pack(from_type, from, packed);
    unpack(to_type, packed, expected);
    direct();
    if (destination != expected) throw std::runtime_error("copy differs from pack and unpack");
  }
  const auto through_message = [&] {
    pack(from_type, from, packed);
    unpack(to_type, packed, to);
  };
  race.run({{"copy", direct}, {"message", through_message}});
}

}  // namespace

void add_copy_races() {
  const Sides all_sides[] = {
      {"contiguous_to_contiguous", dense, dense},
      {"contiguous_to_strided", dense, strided},
      {"transposed_to_contiguous", transposed, dense},
      {"rows_to_rows", rows, rows},
      {"strided_to_strided", strided, strided},
      {"strided_to_rows", strided, rows},
      {"rows_to_transposed", rows, transposed},
      {"transposed_to_strided", transposed, strided},
      {"x_faces_of_one_grid", x_face<depth - 2>, x_face<0>, true},
      {"y_faces_of_one_grid", y_face<depth - 2>, y_face<0>, true},
      {"rows_shifted_in_place", rows, rows<1>, true},
  };
  for (const Sides& sides : all_sides) {
    for (const Dimensions shape :
         {Dimensions{"512B", 8, 8}, {"32KiB", 64, 64}, {"64MiB", 2048, 4096}}) {
      add_race(std::string("copy/") + sides.name + "/" + shape.name,
               [=](Race& race) { race_copy(race, sides, shape); });
    }
  }
}

}  // namespace stridepack::benchmarks
