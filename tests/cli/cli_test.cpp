// The command's arguments, and what it reports.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "command.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/picture.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::support {
namespace {

TEST_F(Command, HelpAndVersion) {
  EXPECT_TRUE(contains(output("stridepack --help"), "unpack"));
  EXPECT_TRUE(contains(output("stridepack pack --help"), "--origin"));
  EXPECT_TRUE(output("stridepack --version").starts_with("stridepack "));
}

TEST_F(Command, UsageErrorsExitWithTwo) {
  expect_refused("stridepack", "explain", 2);
  expect_refused("stridepack pak", "pak", 2);
  expect_refused("stridepack pack byte memory", "OUT", 2);
  expect_refused("stridepack explain byte --verbose", "--verbose", 2);
  expect_refused("stridepack pack byte memory out --count -1", "negative", 2);
  expect_refused("stridepack pack byte memory out --count 1e1", "not an integer", 2);
  expect_refused("stridepack pack byte memory out --count ''", "not an integer", 2);
  expect_refused("stridepack pack byte memory out --origin 99999999999999999999", "overflows", 2);
  expect_refused("stridepack pack byte memory out --fragment 0", "--fragment", 2);
  expect_refused("stridepack pack byte memory out --encoding big", "external32", 2);
}

TEST_F(Command, OptionsAreDecimalOrHexadecimal) {
  EXPECT_EQ(output("stridepack pack char memory - --origin 010 --count=+2"), "kl");
  EXPECT_EQ(output("stridepack pack --origin 0xC char memory -"), "m");
}

TEST_F(Command, FileNamesStayText) {
  for (const std::string name : {"pack", "explain", "[a,b]", "a b", "{}", "%s", "@x"}) {
    output("stridepack pack @pairs memory '" + name + "'");
    EXPECT_EQ(read(name), "abfgkl");
  }
  output("stridepack pack -- @pairs memory -o");
  EXPECT_EQ(read("-o"), "abfgkl");
}

TEST_F(Command, BadLayoutsNameTheirSource) {
  write("bad", "# rows\r\ncontiguous(2, doubel)\r\n");
  expect_refused("stridepack pack @bad memory out", "'bad', line 2, column 15: unknown name");
  expect_refused("stridepack explain 'contiguous(-1, byte)'", "negative");
  expect_refused("stridepack explain int64 --count 4611686018427387904", "overflow");
  expect_refused("stridepack explain @missing", "'missing': No such file");
  expect_refused("stridepack explain @/dev/zero", "binary data");
  expect_refused("stridepack explain pairs", "write @pairs");
  expect_refused("stridepack explain pairs --count 2", "write @pairs");
}

TEST_F(Command, ExplainGivesOneItemsBoundsInJson) {
  const auto report = nlohmann::json::parse(
      output("stridepack explain 'resized(-8, 40, vector(3, 1, -2, int16))' --count 5 --json"));
  for (const auto& [key, value] : {std::pair("size", 6),
                                   {"lb", -8},
                                   {"extent", 40},
                                   {"true_lb", -8},
                                   {"true_extent", 10},
                                   {"packed_size", 30}}) {
    EXPECT_EQ(report.at(key).get<std::int64_t>(), value) << key;
  }
  EXPECT_GT(report.at("program").size(), 0U);
  EXPECT_EQ(report.at("descriptors").get<std::size_t>(), report.at("program").size());

  const auto empty = nlohmann::json::parse(output("stridepack explain byte --count 0 --json"));
  EXPECT_EQ(empty.at("descriptors").get<int>(), 0);
}

TEST_F(Command, ExplainDrawsTheBytesUsed) {
  EXPECT_TRUE(contains(output("stridepack explain @- <pairs"), " 0  ##...##...##\n"));
  EXPECT_TRUE(contains(output("stridepack explain 'vector(2, 3, -2, byte)'"), " -2  ##!##\n"));
  EXPECT_TRUE(contains(output("stridepack explain 'vector(1000, 1, 2, byte)'"), "++++++++"));
  EXPECT_FALSE(contains(output("stridepack explain byte --count 1001"), "#+"));
  const std::string sampled = output("stridepack explain 'region(3001, 1, 3001, 3001, int32)'");
  EXPECT_TRUE(contains(sampled, "(estimated)\n         0  " + std::string(64, '#'))) << sampled;
  expect_refused("stridepack explain byte >/dev/full", "No space left");
}

TEST_F(Command, ExplainPrintsAnImage) {
  EXPECT_EQ(output("stridepack explain @pairs --count 2 --svg"), to_svg(vector(3, 2, 5, char_), 2));
  expect_refused("stridepack explain byte --svg --json", "excludes", 2);
}

TEST_F(Command, ExplainListsATensorFile) {
  const std::vector<float> values(600);
  save(path("model"),
       {{"weight", View::of(values, {20, 30}), Dtype::bfloat16},
        {"a\n\x1B[2J\u009B", View::of(values, {})},
        {"b\u00E4r", View::of(values, {0})}},
       {{"format", "pt"}, {"note", "1\r2"}});
  EXPECT_EQ(output("stridepack explain model"), R"(safetensors: 3 tensors, 601 elements, 1204 bytes

  name              dtype     shape     bytes
  "a\n\x1b[2J\x9b"  float32   []            4
  bär               float32   [0]           0
  weight            bfloat16  [20, 30]   1200

metadata
  format: pt
  note: "1\r2"
)");
  const std::string text = output("stridepack explain model --json");
  EXPECT_TRUE(contains(text, R"("a\n\u001b[2J\u009b")")) << text;
  const auto json = nlohmann::json::parse(text);
  EXPECT_EQ(json["bytes"], 1204);
  EXPECT_EQ(json["metadata"]["note"], "1\r2");
  EXPECT_EQ(json["tensors"][2].dump(),
            R"({"bytes":1200,"dtype":"bfloat16","name":"weight","shape":[20,30]})");
}

TEST_F(Command, ExplainListsTheFieldsOfRecords) {
  const std::vector<std::uint8_t> bytes(22);
  save_records(path("r.npy"), View::of(bytes, {2, 11}), "[('p', [('x', '>f4', 2)]), ('s', '|S3')]");
  EXPECT_EQ(output("stridepack explain r.npy"), R"(npy: 1 tensor, 2 elements, 22 bytes
descr [('p', [('x', '>f4', 2)]), ('s', '|S3')], C order

  name   dtype   shape  bytes
  array  record  [2]       22

  field  dtype    shape   bytes
  p.x    float32  [2, 2]     16
)");
  const auto json = nlohmann::json::parse(output("stridepack explain --json r.npy"));
  EXPECT_EQ(json["fields"][0]["name"], "p.x");
  EXPECT_EQ(json["fortran_order"], false);
}

TEST_F(Command, ExplainTellsNotationFromFiles) {
  save(path("float32"), std::vector<NamedTensor>());
  write("model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
  const Outcome both = run("stridepack explain float32");
  EXPECT_TRUE(contains(both.out, "one item") && contains(both.err, "write ./float32"));
  expect_refused("stridepack explain nosuch", "no file or folder of that name");
  EXPECT_FALSE(contains(run("stridepack explain 'contiguous(2, nosuch)'").err, "no file"));
  EXPECT_EQ(output("stridepack explain ./float32"),
            "safetensors: 0 tensors, 0 elements, 0 bytes\n");
  expect_refused("stridepack explain model.safetensors", "Git LFS pointer");
  expect_refused("stridepack explain missing.npy", "'missing.npy': No such file");
  expect_refused("stridepack explain no/where", "'no/where': No such file");
  std::filesystem::create_directory(path("empty"));
  expect_refused("stridepack explain empty", "a folder with no .safetensors file");
  output("mkdir -p old models--a--b/snapshots/0f; touch old/pytorch_model.bin");
  expect_refused("stridepack explain old", "\"pytorch_model.bin\" is probably a Python pickle");
  expect_refused("stridepack explain models--a--b", "snapshots/");
  expect_refused("stridepack explain 'contiguous(4/0, byte)'", "LAYOUT, line 1");
  EXPECT_TRUE(output("stridepack explain 'int32 // note'").starts_with("int32\n"));
  for (const std::string text : {"oops // note", "/* note */ oops", "n = 4/2; oops"}) {
    expect_refused("stridepack explain '" + text + "'", "unknown name 'oops'");
  }
  expect_refused("stridepack explain ./float32 --svg", "--svg is for a layout");
  expect_refused("stridepack explain ./float32 --count 2", "--count");
}

TEST_F(Command, BenchTimesBothDirectionsBesideMemcpy) {
  // Negative displacements need an origin inside the buffer.
  const std::string text = output("stridepack bench 'vector(100, 1, -3, int32)' --count 2");
  EXPECT_TRUE(text.starts_with("800 bytes from a span of 2384, at once, on 1 thread")) << text;
  for (const std::string job : {"\npack ", "\nunpack ", "\nmemcpy "}) {
    ASSERT_TRUE(contains(text, job)) << text;
    std::istringstream row(text.substr(text.find(job) + job.size()));
    double microseconds = 0;
    double gigabytes_a_second = 0;
    row >> microseconds >> gigabytes_a_second;
    // Each figure is rounded in its last digit.
    EXPECT_LE((microseconds - 0.001) * (gigabytes_a_second - 0.01), 0.8) << text;
    EXPECT_GE((microseconds + 0.001) * (gigabytes_a_second + 0.01), 0.8) << text;
  }
  EXPECT_TRUE(text.ends_with(" 1.00\n")) << text;
  EXPECT_TRUE(contains(output("stridepack bench @pairs --fragment 4 --threads 2"),
                       "in fragments of 4, on up to 2 threads"));
}

TEST_F(Command, BenchOnlyPacksALayoutThatOverlapsItself) {
  const std::string text = output("stridepack bench 'resized(0, 1, int64)' --count 100");
  EXPECT_TRUE(contains(text, "\npack ") && contains(text, "overlaps itself")) << text;
  EXPECT_FALSE(contains(text, "\nunpack ")) << text;
}

TEST_F(Command, BenchRefusesWhatItCannotTime) {
  expect_refused("stridepack bench 'hvector(2, 1, 1000000000000000, byte)'", "not fit in memory");
  expect_refused("stridepack bench 'vector(1000000000000000, 1, 0, byte)'", "not fit in memory");
  expect_refused("stridepack bench byte --count 0", "no data");
  expect_refused("stridepack bench byte --threads 0", "too small", 2);
}

TEST_F(Command, TheManualsSamplesRun) {
  output("truncate -s 1M grid.raw stereo.raw counters.raw restored.raw");
  const std::vector<float> values(600);
  save(path("model.safetensors"),
       {{"weight", View::of(values, {20, 30}), Dtype::bfloat16}, {"bias", View::of(values, {30})}},
       {{"format", "pt"}});
  // Kernels depend on the processor.
  const std::string portable = R"( | sed -E 's/ +\[.*\]$//; s/instruction set .*//')";
  std::ifstream page(MANUAL_PAGE);
  int samples = 0;
  for (std::string fence; std::getline(page, fence);) {
    if (!fence.starts_with("```")) continue;
    std::string block;
    for (std::string line; std::getline(page, line) && line != "```";) block += line + '\n';
    if (fence == "```sh") {
      output(block);
      ++samples;
    } else if (block.starts_with("$ ")) {
      const std::size_t end = block.find('\n');
      write("shown", block.substr(end + 1));
      EXPECT_EQ(output(block.substr(2, end - 2) + portable), output("cat shown" + portable));
      ++samples;
    }
  }
  EXPECT_GE(samples, 6);
}

}  // namespace
}  // namespace stridepack::support
