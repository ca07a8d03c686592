#include <fmt/format.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>

#include "cli/byte_size.hpp"
#include "command.hpp"
#include "files/handmade.hpp"
#include "stridepack/save_npz.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::support {
namespace {

/// Starts with a small checkpoint, `in.safetensors`.
class Convert : public Command {
 protected:
  Convert() {
    std::iota(weights_.begin(), weights_.end(), 0.0F);
    save(path("in.safetensors"),
         {{"a.weight", View::of(weights_, {10, 20})},
          {"b.weight", View::of(weights_, {20, 10}).transpose()},
          {"norm", View::of(weights_, {20})},
          {"steps", View::of(weights_, {3}), Dtype::int64}},
         {{"format", "pt"}, {"note", "\u00E4\n"}});
  }

  std::string dtypes_in(const std::string& file) {
    const TensorFile opened(path(file));
    std::string text;
    for (const std::string& each : opened.names()) {
      text += fmt::format("{} ", name(opened[each].dtype()));
    }
    return text;
  }

  /// `big.npy` has zeros, and takes no room.
  void write_big(std::int64_t rows) {
    const std::string header = npy_file(npy_dict("'<f4'", fmt::format("({}, 1024)", rows)));
    write("big.npy", header);
    std::filesystem::resize_file(path("big.npy"), header.size() + (rows * 4096));
  }

  std::vector<float> weights_ = std::vector<float>(200);
};

TEST_F(Convert, EveryFormatLeadsBackToTheSameBytes) {
  output(R"(
      stridepack convert in.safetensors shards --max-shard-size 1kB
      stridepack convert shards a.npz
      stridepack convert a.npz b.NPZ --compress
      stridepack convert b.NPZ whole/
      stridepack convert whole out.safetensors
      stridepack convert out.safetensors out.safetensors)");
  EXPECT_EQ(read("out.safetensors"), read("in.safetensors"));
  EXPECT_EQ(TensorFile(path("shards")).shards().size(), 2U);
  EXPECT_LT(read("b.NPZ").size(), read("a.npz").size());
}

TEST_F(Convert, OneArrayGoesToAndFromNpy) {
  save(path("a.npy"), View::of(weights_, {10, 20}));
  save(path("half.npy"), View::of(weights_, {10, 20}), Dtype::float16);
  save_records(path("r.npy"), View::of(weights_, {5, 1}).reinterpret(Dtype::uint8), "'|S4'");
  output(R"(
      stridepack convert a.npy a.safetensors
      stridepack convert a.safetensors b.npy --dtype f16
      stridepack convert r.npy r.npz --dtype f16
      stridepack convert r.npz s.npy)");
  EXPECT_EQ(read("b.npy"), read("half.npy"));
  EXPECT_EQ(read("s.npy"), read("r.npy"));
  expect_refused("stridepack convert r.npy r.safetensors", "'|S4'");
  expect_refused("stridepack convert r.npy t.npy --dtype int8", "without a cast");

  save(path("noted"), {{"w", View::of(weights_, {3})}}, {{"note", "1"}});
  EXPECT_TRUE(contains(run("stridepack convert noted n.npy").err, "metadata was left out"));
}

TEST_F(Convert, ADtypeIsForTheFloatsOrForAPattern) {
  output("stridepack convert --dtype BF16 in.safetensors a.safetensors");
  EXPECT_EQ(dtypes_in("a.safetensors"), "bfloat16 bfloat16 bfloat16 int64 ");
  std::vector<float> values(200);
  TensorFile(path("a.safetensors"))["a.weight"].read_into(View::of(values, {10, 20}));
  EXPECT_EQ(values, weights_);

  output("stridepack convert in.safetensors q.npz --dtype '*.weight=F8_E4M3' --dtype f16");
  EXPECT_EQ(dtypes_in("q.npz"), "float8_e4m3fn float8_e4m3fn float16 int64 ");
  expect_refused("stridepack convert q.npz out.npz --dtype bf16", "--dtype '*.weight=bfloat16'");

  const std::string narrow = "stridepack convert in.safetensors q.npz --overwrite --dtype F4";
  expect_refused(narrow, "\"a.weight\"");
  output(narrow + " --overflow saturate");
}

TEST_F(Convert, MistakesChangeNothing) {
  const std::string command = "stridepack convert in.safetensors ";
  expect_refused(command + "out.bin", "must end in");
  for (const char* out : {"x.gguf", "x.bin", "x.PT", "x.pth", "x.onnx", "x.h5"}) {
    expect_refused(command + out + " --max-shard-size 5GB", "must end in");
  }
  expect_refused(command + "out.npy", "holds one tensor");
  expect_refused(command + "out.safetensors --compress", "only for a .npz");
  expect_refused(command + "out.safetensors --max-shard-size 1GB", "is a folder");
  expect_refused(command + "out --max-shard-size 5XB", "such as 5GB", 2);
  expect_refused(command + "out/ --dtype i8", "ambiguous");
  expect_refused(command + "out/ --dtype 'c.*=f16'", "matches \"c.*\"");
  expect_refused("stridepack convert missing.npz out/", "No such file");
  expect_refused("ulimit -f 1; " + command + "out.npz", "too large");
}

TEST_F(Convert, AForgottenOutReplacesNothing) {
  save(path("a.npy"), View::of(weights_, {10, 20}));
  save(path("b.npy"), View::of(weights_, {20, 10}).transpose());
  output(R"(
      stridepack convert in.safetensors two --max-shard-size 1kB
      stridepack convert in.safetensors step-0.5 --max-shard-size 1GB
      stridepack convert a.npy step-1.pt/
      mkdir bare; cp two/*.safetensors bare; cp -r two before)");
  expect_refused("stridepack convert two/*.safetensors --dtype bf16", "give its folder or index");
  expect_refused("cd two; stridepack convert *.safetensors --overwrite", "is a shard of");
  for (const char* both : {"*.npy", "bare/*", "step-*", "step-*/*", "a.npy two", "a.npy bare"}) {
    expect_refused(fmt::format("stridepack convert {} --dtype f16", both), "add --overwrite");
  }
  expect_refused("stridepack convert two/*.safetensors out.npz", "give their folder", 2);
  expect_refused("stridepack explain two/*", "give their folder", 2);
  expect_refused("stridepack convert two out.npz --type f16", "--type", 2);
  output("diff -r two before");

  output(R"(
      stridepack convert a.npy b.npy --overwrite
      stridepack convert in.safetensors step-1.pt --overwrite
      touch empty.npy; stridepack convert a.npy empty.npy
      stridepack convert two/model-00001* two/model-00001*)");
  EXPECT_EQ(read("b.npy"), read("a.npy"));
  EXPECT_EQ(read("empty.npy"), read("a.npy"));
  EXPECT_EQ(read("step-1.pt/model.safetensors"), read("in.safetensors"));
}

TEST_F(Convert, InPlaceNothingIsLost) {
  const View matrix = View::of(weights_, {10, 20});
  save({path("f.npy"), {.order = Order::fortran}}, matrix);
  save_npz(path("f.npz"), {{"c", matrix}, {"f", matrix, {}, {}, Order::fortran}});
  const auto before = files();
  output("stridepack convert f.npy f.npy; stridepack convert f.npz f.npz");
  EXPECT_TRUE(files() == before);
  EXPECT_TRUE(TensorFile(path("f.npz")).fortran_order("f"));

  output("cat f.npy f.npy > two.npy; LC_ALL=C sed s/c.npy/c.txt/g f.npz > notes.npz");
  expect_refused("stridepack convert two.npy ./two.npy", "after its first array");
  expect_refused("stridepack convert notes.npz notes.npz", "\"c.txt\"");
  expect_refused("stridepack convert f.npz o.index.json", "must end in");

  output(R"(
      stridepack convert in.safetensors unet/diffusion.safetensors.index.json --max-shard-size 1kB
      stridepack convert unet unet)");
  EXPECT_EQ(output("ls -A unet"), "diffusion.safetensors\n");
  output("stridepack convert unet unet --max-shard-size 1kB");
  const std::string shard = " unet/diffusion-00001-of-00002.safetensors ";
  EXPECT_TRUE(contains(run("stridepack convert unet" + shard).err, "a shard of"));
  EXPECT_TRUE(contains(run("stridepack convert" + shard + "unet/*.json").err, "other shards"));
}

TEST_F(Convert, TheOtherEntriesOfAnIndexAreKept) {
  const std::string name = "m/model.safetensors.index.json";
  const auto entries = [&](const std::string& index) {
    auto json = nlohmann::json::parse(read(index));
    json.erase("weight_map");
    return json;
  };
  const auto add = [&](const char* more) {
    auto index = nlohmann::json::parse(read(name));
    index.merge_patch(nlohmann::json::parse(more));
    write(name, "\uFEFF" + index.dump());
  };
  output("stridepack convert in.safetensors m --max-shard-size 1kB");
  add(R"({"metadata": {"total_parameters": 423}})");
  output("stridepack convert m whole/");
  EXPECT_EQ(output("ls -A whole"), "model.safetensors\n");

  add(R"({"metadata": {"step": 7, "by": ["\u00e4", null]}, "licence": {"weight_map": 1.5}})");
  auto expected = entries(name);
  expected["metadata"]["total_size"] = (420 * 2) + (3 * 8);
  for (const auto& [size, shards] : {std::pair("500", 2U), {"1GB", 1U}, {"1GB", 1U}, {"1", 4U}}) {
    output(fmt::format("stridepack convert m m --dtype bf16 --max-shard-size {}", size));
    EXPECT_EQ(entries(name), expected);
    EXPECT_EQ(TensorFile(path("m")).shards().size(), shards);
    EXPECT_EQ(output("ls -A m | wc -l"), fmt::format("{}\n", shards + 1));
  }
  output("stridepack convert m copy/");
  EXPECT_EQ(entries("copy/model.safetensors.index.json"), expected);
}

TEST_F(Convert, MemoryDoesNotGrowWithTheFile) {
  write_big(10);
  const std::string script = R"(
      export ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=0
      stridepack convert big.npy big.npz --overwrite --compress --threads 2 &&
      exec stridepack convert big.npz again.npz --overwrite --compress --dtype bf16 --threads 2)";
  const long least_kib = run(script).peak_memory_kib;
  write_big(32 << 10);
  const Outcome outcome = run(script);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_LT(outcome.peak_memory_kib, least_kib + (64 << 10));
}

TEST_F(Convert, ASignalLeavesTheOldOutput) {
  write_big(256 << 10);
  write("out.npz", "old");
  for (const auto& [out, number] : {std::pair("out.npz", SIGINT), {"new/", SIGTERM}}) {
    const Outcome outcome =
        interrupt(fmt::format("stridepack convert big.npy {} --overwrite", out), number);
    EXPECT_EQ(outcome.status, -number);
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(output("ls -A; cat out.npz"), "big.npy\nin.safetensors\nmemory\nout.npz\npairs\nold");
  }
}

TEST(ByteSize, HasDecimalAndBinaryUnits) {
  using cli::parse_byte_size;
  EXPECT_EQ(parse_byte_size("5GB"), 5'000'000'000);
  EXPECT_EQ(parse_byte_size("4.1 g"), 4'100'000'000);
  EXPECT_EQ(parse_byte_size("500MiB"), 500 << 20);
  EXPECT_EQ(parse_byte_size("2e9"), 2'000'000'000);
  EXPECT_EQ(parse_byte_size("7B"), 7);
  for (const char* text : {"", "GB", "0", "-1", "nan", "inf", "1e19", "5iB", "5GBB", "1,5GB"}) {
    EXPECT_EQ(parse_byte_size(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace stridepack::support
