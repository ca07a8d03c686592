// Tensor files in memory, on streams and mapped.
#include <algorithm>
#include <cstring>
#include <memory>

#include "files/fixture.hpp"

namespace stridepack::support {
namespace {

class Sources : public TensorFiles {
 protected:
  /// Takes from `rest`, in pieces of any length.
  std::optional<TensorFile> next_file() {
    return TensorFile::from_stream([&](std::span<std::byte> buffer) {
      const auto size = std::min<std::size_t>(random.magnitude(std::ssize(buffer)), rest.size());
      std::memcpy(buffer.data(), rest.data(), size);
      rest.remove_prefix(size);
      return size;
    });
  }

  std::string_view rest;
  const std::string two = safetensors_file(
      R"({"b":{"dtype":"U8","shape":[3],"data_offsets":[0,3]},"__metadata__":{"k":"v"},)"
      R"("a":{"dtype":"I16","shape":[2],"data_offsets":[3,7]}})",
      "bbbaaaa");
};

TEST_F(Sources, MemoryIsReadInPlaceAndKeptAlive) {
  auto owner = std::make_shared<std::string>(two);
  const std::weak_ptr watched = owner;
  std::optional tensor = TensorFile::from_bytes(*owner, owner)["a"];
  EXPECT_EQ(TensorFile::from_bytes(*owner).map()[1]->memory().data(),
            std::as_bytes(std::span(*owner)).last(7).data());
  owner.reset();
  EXPECT_EQ(bytes_in(tensor->read()), "aaaa");
  tensor.reset();
  EXPECT_TRUE(watched.expired());
  const std::string longer = two + 'x';
  EXPECT_REFUSED(TensorFile::from_bytes(longer), format, "the buffer: it has 1 trailing");
}

TEST_F(Sources, FilesFollowEachOtherOnAStream) {
  const std::string data = noise(random, 5'000'001);
  const std::string all = two + safetensors_file("{}") +
                          npy_file(npy_dict("'|u1'", "(5000001,)"), data, 2) + two + "rest";
  rest = all;
  const TensorFile first = next_file().value();
  EXPECT_EQ(bytes_in(first["b"].read()) + bytes_in(first["a"].read()), "bbbaaaa");
  EXPECT_EQ(first.metadata().at("k"), "v");
  EXPECT_TRUE(next_file().value().names().empty());
  EXPECT_TRUE(bytes_in(next_file().value().tensor().read()) == data);
  EXPECT_EQ(bytes_in(next_file().value().map()[0].value()), "aaaa");
  EXPECT_EQ(rest, "rest");
  rest = "";
  EXPECT_FALSE(next_file());
}

TEST_F(Sources, AStreamThatEndsEarlyIsTruncatedWhateverItClaims) {
  for (const std::string& whole : {two, npy_file(npy_dict("'<u2'", "(2,)"), "abcd", 3)}) {
    for (std::size_t size = 1; size < whole.size(); ++size) {
      rest = std::string_view(whole).substr(0, size);
      EXPECT_REFUSED(next_file(), format, "truncated");
    }
  }
  const std::string vast =
      npy_file(npy_dict("'|u1'", "(1000000000000000000,)"), noise(random, 3 << 20));
  rest = vast;
  EXPECT_REFUSED(next_file(), format, "truncated");
  const std::string converted = npy_file(npy_dict("'|u1'", "(2,)") + '\r', "\nab");
  rest = converted;
  EXPECT_REFUSED(next_file(), format, "CRLF");
  rest = "<!DOCTYPE html>";
  EXPECT_REFUSED(next_file(), format, "HTML");
}

TEST_F(Sources, WritesToAMappingStayInIt) {
  const TensorFile file = open(two);
  const std::vector views = file.map();
  EXPECT_EQ(views[0].value().layout().low_byte(), two.size() - 4);
  const View& b = views[1].value();
  b.writable_memory().data()[0] = std::byte{'x'};
  const auto text = [](const View& view) {
    return std::string(reinterpret_cast<const char*>(view.memory().data()), 3);
  };
  EXPECT_EQ(text(b), "xbb");
  EXPECT_EQ(text(file.map()[1].value()), "bbb");
  EXPECT_EQ(read("given"), two);
  std::ofstream(path("given")) << "short";
  EXPECT_REFUSED(file.map(), format, "truncated after it was opened");
}

TEST_F(Sources, ManyTensorsAreCheckedBeforeAnyIsRead) {
  const TensorFile file = open(two);
  const std::vector tensors = {file["b"], file["a"]};
  std::string b = "...";
  std::string a = "....";
  std::vector views = {View(b, Layout(Dtype::uint8, {3})), View(a, Layout(Dtype::int16, {1}))};
  EXPECT_REFUSED(StoredTensor::read_each(tensors, views), mismatch, "tensor \"a\"");
  EXPECT_REFUSED(StoredTensor::read_each(tensors, {}), invalid_argument, "0 views");
  EXPECT_EQ(b, "...");
  views[1] = View(a, Layout(Dtype::int16, {2}));
  StoredTensor::read_each(tensors, views);
  EXPECT_EQ(b + a, "bbbaaaa");
}

}  // namespace
}  // namespace stridepack::support
