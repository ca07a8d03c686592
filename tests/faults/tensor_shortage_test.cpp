// Views, copies between them, DLPack and tensor files when memory runs out.
#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "faults/shortage.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"
#include "support/scratch_directory.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

std::string digest_of(const Layout& layout) {
  return digest(layout.shape()) + digest(layout.strides_bits()) +
         std::to_string(layout.offset_bits()) + std::string(name(layout.dtype()));
}

std::string digest_of(const View& view) {
  std::vector<std::byte> packed(view.layout().size_bytes());
  pack(view, packed);
  return digest_of(view.layout()) + digest(packed);
}

TEST(Shortage, LayoutsAndViews) {
  const auto scenario = [] {
    const View whole = retried([] { return View::allocate(Dtype::int32, {4, 5, 6}); });
    const View part = retried([&] {
      const View box = whole.slice(0, {3, {}, -2}).region({0, 1, 0}, {2, 3, 6}).select(1, -1);
      return box.reinterpret(Dtype::int16).permute({1, 0}).new_axis(0).broadcast({3, 12, 2});
    });
    View other = whole.select(0, 0).select(0, 0).reinterpret(Dtype::uint8);
    const std::string before = digest_of(other.layout());
    retried([&] { other = part; }, [&] { EXPECT_EQ(digest_of(other.layout()), before); });
    return digest_of(other.layout()) + to_string(retried([&] { return part.layout().datatype(); }));
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

using Copy = std::function<void(const View& from, const View& to)>;

/// Each copy goes between two matrices, and then within one, where a copy that stopped halfway
/// would have destroyed its own source.
void expect_copies_survive(int64_t side, std::initializer_list<Copy> copies) {
  std::vector<float> original(side * side);
  for (int64_t i = 0; i < side * side; ++i) original[i] = static_cast<float>(i * 7 % 13);
  for (int number = 0; const Copy& move : copies) {
    for (const bool within : {false, true}) {
      const auto scenario = [&] {
        std::vector<float> memory = original;
        const View to = View::of(memory, {side, side});
        const View from = within ? to : View::of(original, {side, side});
        retried([&] { move(from, to); }, [&] { EXPECT_TRUE(!within || memory == original); });
        return digest(memory);
      };
      EXPECT_EQ(check_shortages(scenario), "") << "copy " << number << ", within: " << within;
    }
    ++number;
  }
}

TEST(Shortage, ViewCopies) {
  constexpr int64_t side = 90;
  Integers indices;
  for (int64_t i = 0; i < side / 2; ++i) indices.push_back(i * 7 % side);
  // Tiles that are selected whole, in runs and singly.
  std::vector<std::uint8_t> flags(side * side, 1);
  for (int64_t i = side * side / 3; i < side * side; ++i) {
    flags[i] = (i < side * side * 3 / 4 ? i % 50 : i % 3) != 0 ? 1 : 0;
  }
  const View mask(flags, Layout(Dtype::bool_, {side, side}));
  const auto ints = [](const View& view) { return view.reinterpret(Dtype::int32); };
  const auto odd = [](const View& view) { return view.slice(1, {1, {}, 2}); };
  Format swapped = Dtype::float32;
  swapped.swapped = true;
  expect_copies_survive(
      side, {[&](auto& from, auto& to) { copy(from.transpose(), to); },
             [&](auto& from, auto& to) { copy(from, ints(to)); },
             [&](auto& from, auto& to) { copy(odd(from), odd(to).reinterpret(swapped)); },
             [&](auto& from, auto& to) { copy(from.transpose(), ints(to)); },
             [&](auto& from, auto& to) {
               copy(from, to.reinterpret(Dtype::uint4).slice(1, {3, 3 + side}));
             },
             [&](auto& from, auto& to) { gather(from, 1, indices, odd(ints(to))); },
             [&](auto& from, auto& to) { scatter(odd(from), 1, indices, to); },
             [&](auto& from, auto& to) { copy_where(from, mask, ints(to)); },
             [&](auto& from, auto& to) { copy_where(from.transpose(), mask, to); },
             [&](auto& from, auto& to) {
               pack(odd(from), std::span(to.origin(), 4 * side * side), Dtype::float64);
             }});
}

TEST(Shortage, ViewCopiesOnThreads) {
  expect_copies_survive(730, {[](auto& from, auto& to) {
                          copy(from, to.reinterpret(Dtype::int32), {.threads = 2});
                        }});
}

TEST(Shortage, AValueThatDoesNotFit) {
  const std::vector<float> values = {1, 2, 300, 4};
  const auto scenario = [&] {
    const View from = View::of(values, {2, 2});
    const View to = View::allocate(Dtype::int8, {2, 2});
    return retried([&] { return refusal([&] { copy(from, to); }); }).message;
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

template <class Managed>
void expect_one_deletion() {
  std::array<float, 6> values = {1, 2, 3, 4, 5, 6};
  std::array<int64_t, 2> shape = {2, 3};
  const auto scenario = [&] {
    int owed = 0;
    Managed managed{};
    if constexpr (requires { managed.version; }) managed.version.major = 1;
    managed.dl_tensor = {values.data(), {kDLCPU, 0}, 2, {2, 32, 1}, shape.data(), nullptr, 0};
    managed.manager_ctx = &owed;
    managed.deleter = [](Managed* self) { --*static_cast<int*>(self->manager_ctx); };
    const auto import = [&] {
      ++owed;
      return from_dlpack(&managed);
    };
    DLManagedTensorVersioned* exported = nullptr;
    {
      const View view = retried(import, [&] { EXPECT_EQ(owed, 0); });
      exported = retried([&] { return to_dlpack(view); });
    }
    EXPECT_EQ(owed, 1);
    const std::string result = digest_of(from_dlpack(exported));
    return result + ", deletions owed: " + std::to_string(owed);
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

TEST(Shortage, DlpackDeletersAreCalledOnce) {
  expect_one_deletion<DLManagedTensorVersioned>();
  expect_one_deletion<DLManagedTensor>();
}

class ShortageInFiles : public testing::Test {
 protected:
  ScratchDirectory directory;
  std::filesystem::path path = directory.path("a file with a long name");
  std::vector<std::byte> memory = Random(1).bytes(240);
  View matrix{memory, Layout(Dtype::int16, {10, 12})};
  const std::array<std::function<void()>, 4> saves = {
      [&] {
        save_npz(path, {{"a", matrix}, {"t", matrix.transpose()}}, {{"k", "v"}},
                 Compression::deflate);
      },
      [&] {
        save(path,
             {{"a name that is too long for a small string", matrix}, {"t", matrix.transpose()}},
             {{"a key", "a value that is too long for a small string"}});
      },
      [&] { save(path, matrix.transpose(), Dtype::float32); },
      [&] {
        save_records(path, matrix.reinterpret(Dtype::uint8),
                     "[('id', '<i8'), ('place', [('xy', '>f4', (2,)), ('tag', '|S8')])]");
      }};
};

TEST_F(ShortageInFiles, AFailedSaveLeavesTheDirectoryAsItWas) {
  for (const bool replaces : {false, true}) {
    for (const auto& write : saves) {
      const auto scenario = [&] {
        std::filesystem::remove(path);
        if (replaces) directory.write(path.filename(), "old");
        const auto before = directory.files();
        retried(write, [&] { EXPECT_TRUE(directory.files() == before); });
        return digest(directory.read(path.filename())) + std::to_string(directory.files().size());
      };
      EXPECT_EQ(check_shortages(scenario), "");
    }
  }
}

TEST_F(ShortageInFiles, OpeningAndReading) {
  const auto scenario = [&] {
    const TensorFile file = retried([&] { return TensorFile(path); });
    std::string result;
    StoredTensor tensor = retried([&] { return file[file.names().back()].select(0, 1); });
    for (const std::string& name : file.names()) {
      const StoredTensor next = file[name].slice(1, {1, {}, 2});
      const std::string before = digest_of(tensor.layout()) + tensor.name();
      retried([&] { tensor = next; },
              [&] { EXPECT_EQ(digest_of(tensor.layout()) + tensor.name(), before); });
      result += digest_of(retried([&] { return tensor.read(Dtype::float64); }));
    }
    for (const StoredField& field : retried([&] { return file.fields(); })) {
      result += field.tensor.name() + digest_of(field.tensor.layout());
    }
    return result;
  };
  const auto refused = [&] {
    return retried([&] { return refusal([&] { const TensorFile file(path); }); }).message;
  };
  for (const auto& write : saves) {
    write();
    EXPECT_EQ(check_shortages(scenario), "");
    std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
    EXPECT_EQ(check_shortages(refused), "");
  }
}

}  // namespace
}  // namespace stridepack::support
