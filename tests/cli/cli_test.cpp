#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cfloat>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "shell.hpp"
#include "stridepack/notation.hpp"
#include "stridepack/tensor_file.hpp"
#include "support/elements.hpp"
#include "support/oracle.hpp"
#include "support/random.hpp"
#include "support/random_type.hpp"
#include "support/stream.hpp"

namespace stridepack::support {
namespace {

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

std::string random_text(Random& random, std::int64_t size) {
  std::string text(size, 0);
  random.fill(std::as_writable_bytes(std::span(text)));
  return text;
}

std::string as_text(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Starts with the file `memory`, and a layout file `pairs` that picks "abfgkl" from it.
class Command : public testing::Test, protected Shell {
 protected:
  Command() {
    write("memory", "abcdefghijklmnop");
    write("pairs", "vector(3, 2, 5, char)\n");
  }

  /// The standard output of a script that must succeed in silence.
  std::string output(const std::string& script) {
    const Outcome outcome = run("set -e; " + script);
    EXPECT_EQ(outcome.status, 0) << script;
    EXPECT_EQ(outcome.err, "") << script;
    return outcome.out;
  }

  /// No file may appear or change.
  void expect_refused(const std::string& script, const std::string& cause, int status = 1) {
    SCOPED_TRACE(script);
    const auto before = files();
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status);
    EXPECT_TRUE(contains(outcome.err, cause)) << outcome.err;
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(files() == before);
  }
};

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

TEST_F(Command, LayoutFilesAsPeopleSaveThem) {
  write("saved", "\uFEFF# pairs\r\nindexed_block(\r\n\t2,\r\n\t[0, 5, 10,],\r\n\tchar,\r\n)\r\n");
  EXPECT_EQ(output("stridepack pack @saved memory -"), "abfgkl");
  EXPECT_EQ(output("stridepack pack @- memory - <saved"), "abfgkl");
}

TEST_F(Command, BadLayoutsNameTheirSource) {
  write("bad", "# rows\r\ncontiguous(2, double)\r\n");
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
  EXPECT_TRUE(contains(output("stridepack explain float32"), "one item"));
  EXPECT_EQ(output("stridepack explain ./float32"),
            "safetensors: 0 tensors, 0 elements, 0 bytes\n");
  expect_refused("stridepack explain model.safetensors", "Git LFS pointer");
  expect_refused("stridepack explain missing.npy", "'missing.npy': No such file");
  expect_refused("stridepack explain no/where", "'no/where': No such file");
  expect_refused("stridepack explain 'contiguous(4/2, byte)'", "LAYOUT, line 1");
  expect_refused("stridepack explain .", "Is a directory");
  expect_refused("stridepack explain ./float32 --count 2", "--count");
}

TEST_F(Command, RandomLayoutsMatchTheOracle) {
  Random random(11);
  for (int i = 0; i < 60; ++i) {
    const std::int64_t count = random.between(1, 3);
    const Datatype type = random_type(random, {.disjoint_items = count});
    const Oracle oracle(type, count);
    const std::int64_t origin = random.between(0, 3) - oracle.low();
    const std::int64_t size = origin + oracle.high() + random.between(0, 3);
    const std::string source = random_text(random, size);
    std::string destination = random_text(random, size);
    write("layout", to_string(type));
    write("source", source);
    write("destination", destination);

    std::string packed;
    for (const support::Run& run : oracle.runs()) {
      const std::string bytes = source.substr(origin + run.offset, run.length);
      packed += bytes;
      destination.replace(origin + run.offset, run.length, bytes);
    }
    const std::string options =
        fmt::format("--count {} --origin {} --fragment {}", count, origin, random.magnitude(4096));
    SCOPED_TRACE(to_string(type) + " " + options);
    output(
        fmt::format("stridepack pack @layout source packed{0} {1}\n"
                    "stridepack unpack @layout packed{0} destination {1}",
                    i, options));
    ASSERT_TRUE(read(fmt::format("packed{}", i)) == packed);
    ASSERT_TRUE(read("destination") == destination);
  }
}

TEST_F(Command, EmptyLayoutsAndFiles) {
  write("empty", "");
  output(
      "stridepack pack 'contiguous(0, int16)' empty out; stridepack unpack 'contiguous(0, int16)' "
      "out empty");
  output("stridepack unpack @pairs empty memory --count 0");
  EXPECT_EQ(read("out"), "");
  EXPECT_EQ(read("empty"), "");
  EXPECT_EQ(read("memory"), "abcdefghijklmnop");
  expect_refused("stridepack pack byte empty out", "has 0 bytes, but the layout needs 1");
}

TEST_F(Command, OffsetsBeyondFourGibibytesInASparseFile) {
  // The 1 TiB file has more holes than most disks have room, so its blocks are reserved first.
  for (const char* size : {"5G", "1T"}) {
    EXPECT_EQ(output(fmt::format(R"(
        layout='hindexed([4, 4], [4294967290, 0], char)'
        truncate -s {} sparse
        printf 12345678 | stridepack unpack "$layout" - sparse --origin 4
        dd if=sparse bs=1 skip=4294967293 count=6 status=none | tr '\0' .
        head -c 9 sparse | tr '\0' .
        printf ab | dd of=sparse bs=1 seek=4294967296 conv=notrunc status=none
        stridepack pack "$layout" sparse - --origin 4
        test $(du -k sparse | cut -f1) -lt 16384
        rm sparse)",
                                 size)),
              ".1234.....5678.12ab5678");
  }
}

TEST_F(Command, MemoryDoesNotGrowWithTheFile) {
  const long idle_kib = run("stridepack pack byte memory /dev/null").peak_memory_kib;
  const Outcome outcome =
      run("truncate -s 512M big; stridepack pack byte big /dev/null --count 536870912");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_LT(outcome.peak_memory_kib - idle_kib, 128 * 1024);
}

TEST_F(Command, LayoutsMustLieInTheFile) {
  expect_refused("stridepack pack 'vector(4, 1, -1, char)' memory out", "needs --origin 3 or more");
  expect_refused("stridepack pack 'resized(0, -4, char)' memory out --count 3 --origin 7",
                 "needs --origin 8 or more");
  expect_refused("stridepack pack @pairs memory out --origin 5",
                 "16 bytes, but the layout needs 17");
  expect_refused("stridepack pack byte memory out --origin 9223372036854775807", "overflows");
  EXPECT_EQ(output("stridepack pack 'vector(4, 1, -1, char)' memory - --origin 3"), "dcba");
}

TEST_F(Command, PackRefusesBadPaths) {
  output("ln -s loop loop; ln memory twin");
  expect_refused("stridepack pack @pairs missing out", "'missing': No such file");
  expect_refused("stridepack pack @pairs . out", "Is a directory");
  expect_refused("stridepack pack @pairs memory .", "Is a directory");
  expect_refused("stridepack pack @pairs memory nowhere/out", "'nowhere/out': No such file");
  expect_refused("stridepack pack @pairs memory ''", "No such file");
  expect_refused("stridepack pack @pairs memory loop", "symbolic links");
  expect_refused("stridepack pack @pairs memory twin", "the same file");
  expect_refused("stridepack pack @pairs memory - >>memory", "the same file");
}

TEST_F(Command, PackKeepsLinksAndPermissions) {
  EXPECT_EQ(output(R"(
      umask 027
      mkdir d; echo longer than the result >d/old; chmod 604 d/old
      ln -s old d/link; ln -s new d/dangling
      stridepack pack @pairs memory d/link
      stridepack pack @pairs memory d/dangling
      cat d/old d/new; stat -c ' %a' d/old d/new; readlink d/link d/dangling)"),
            "abfgklabfgkl 604\n 640\nold\nnew\n");
}

TEST_F(Command, PackUsesPipesAndDescriptors) {
  EXPECT_EQ(output("cat memory | stridepack pack @pairs - /dev/stdout | cat"), "abfgkl");
  EXPECT_EQ(output("stridepack pack char /dev/zero - --count 3 | tr '\\0' ."), "...");
  EXPECT_EQ(output("{ head -c 2; stridepack pack @pairs - -; } <memory"), "abcdhimn");
  EXPECT_EQ(output("printf '<'; stridepack pack @pairs memory /dev/stdout; printf '>'"),
            "<abfgkl>");
  EXPECT_EQ(output("echo 1 >log; stridepack pack @pairs memory /dev/fd/3 3>>log; cat log"),
            "1\nabfgkl");
  EXPECT_EQ(
      output("mkfifo fifo; cat fifo & stridepack pack @pairs memory fifo; wait; test -p fifo"),
      "abfgkl");
}

TEST_F(Command, AFailedWriteLeavesTheOldOutput) {
  write("out", "old");
  expect_refused("ulimit -f 8; stridepack pack 'vector(100000, 1, 0, byte)' memory out",
                 "'out': File too large");
  expect_refused("stridepack pack @pairs memory - >/dev/full", "No space left");
}

TEST_F(Command, ASignalLeavesTheOldOutput) {
  write("out", "old");
  const auto before = files();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const pid_t process =
        start("exec stridepack pack 'vector(200000000, 1, 0, byte)' memory out --fragment 1");
    const auto started = [&] {
      // The unfinished file may have no name, so this asks how much has been written.
      std::ifstream counters(fmt::format("/proc/{}/io", process));
      std::string label;
      std::int64_t read_bytes = 0;
      std::int64_t written_bytes = 0;
      counters >> label >> read_bytes >> label >> written_bytes;
      return written_bytes > 0;
    };
    for (int i = 0; i < 30'000 && !started(); ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    kill(process, number);
    EXPECT_EQ(finish(process).status, -number);
    EXPECT_TRUE(files() == before);
  }
}

TEST_F(Command, AFaultInTheMappedFileGivesAMessage) {
  const Outcome outcome = run(R"(
      truncate -s 16M big
      { stridepack pack byte big - --count 16777216; echo "status $?" >&2; } |
          { head -c 1; : >big; cat; } >/dev/null)");
  EXPECT_TRUE(contains(outcome.err, "cannot read 'big'")) << outcome.err;
  EXPECT_TRUE(contains(outcome.err, "status 1\n")) << outcome.err;
}

TEST_F(Command, UnpackChecksEverythingFirst) {
  write("six", "123456");
  expect_refused("stridepack unpack byte six memory --count 7",
                 "6 bytes, but the packed size is 7");
  expect_refused("stridepack unpack byte six memory --count 5",
                 "6 bytes, but the packed size is 5");
  expect_refused("printf 12345 | stridepack unpack @pairs - memory --fragment 1", "too short");
  expect_refused("stridepack unpack @pairs /dev/zero memory --fragment 1", "at least 7 bytes");
  expect_refused("stridepack unpack @pairs six memory --origin 5", "'memory' is too small");
  expect_refused("stridepack unpack 'vector(3, 2, 1, char)' six memory", "overlap");
  expect_refused("stridepack unpack 'resized(0, 2, contiguous(3, char))' six memory --count 2",
                 "overlap");
  expect_refused("stridepack unpack @pairs six missing", "'missing': No such file");
  expect_refused("stridepack unpack @pairs six /dev/null", "not a regular file");
  expect_refused("stridepack unpack 'vector(6, 1, -1, char)' six six --origin 5", "the same file");
  expect_refused("stridepack unpack byte six memory >&- 2>&-", "");
}

TEST_F(Command, UnpackUpdatesInPlace) {
  output("ln memory twin; printf 123456 | stridepack unpack @pairs - memory --origin 1");
  EXPECT_EQ(read("twin"), "a12def34ijk56nop");
}

TEST_F(Command, ChecksumsAreEightHexDigits) {
  write("digits", "123456789");
  EXPECT_EQ(output("stridepack pack char digits out --count 9 --checksum --fragment 2"),
            "e3069283\n");
  EXPECT_EQ(output("cat out | stridepack unpack char - memory --count 9 --checksum"), "e3069283\n");
  EXPECT_EQ(output("stridepack pack char digits /dev/null --count 0 --checksum"), "00000000\n");
  EXPECT_EQ(read("memory"), "123456789jklmnop");
}

TEST_F(Command, AChecksumNeverLandsAmongTheData) {
  write("digits", "123456789");
  for (const std::string script :
       {"pack digits -", "pack digits /dev/stdout | cat", "pack digits /dev/fd/3 3>&1",
        "pack digits out >out; cat out", "unpack digits out >>out; cat out"}) {
    const Outcome outcome = run(R"(pack() { stridepack pack char --count 9 --checksum "$@"; }
                                   unpack() { stridepack unpack char --count 9 --checksum "$@"; }
                                   )" +
                                script);
    EXPECT_EQ(outcome.out, "123456789") << script;
    EXPECT_EQ(outcome.err, "e3069283\n") << script;
  }
}

TEST_F(Command, External32MatchesTheNaiveEncoding) {
  Random random(12);
  for (int i = 0; i < 30; ++i) {
    const Datatype type = random_type(random, {.disjoint_items = 2});
    const Stream stream(type, 2, Encoding::external32);
    const std::vector<std::byte> source = stream.random_memory(random);
    std::vector<std::byte> destination = random.bytes(std::ssize(source));
    write("layout", to_string(type));
    write("source", as_text(source));
    write("destination", as_text(destination));
    const std::vector<std::byte> packed = stream.pack(source);
    stream.unpack(packed, destination);

    SCOPED_TRACE(to_string(type));
    EXPECT_EQ(output(fmt::format("options='--count 2 --origin {} --fragment {} --external32'\n"
                                 "stridepack pack @layout source /dev/fd/3 $options --checksum "
                                 "3>packed\n"
                                 "stridepack unpack @layout packed destination $options --checksum",
                                 stream.origin_bytes(), random.magnitude(100))),
              fmt::format("{0:08x}\n{0:08x}\n", crc32c(packed)));
    ASSERT_TRUE(read("packed") == as_text(packed));
    ASSERT_TRUE(read("destination") == as_text(destination));
  }
}

TEST_F(Command, External32ReservesASparseFileWithoutEncodingIt) {
  EXPECT_EQ(output(R"(
      printf 'too large' >sparse; truncate -s 1T sparse
      printf abcd | stridepack unpack long - sparse --external32
      head -c 9 sparse | tr '\0' .; rm sparse)"),
            "dcba....e");
}

TEST_F(Command, CastChangesThePackedType) {
  EXPECT_EQ(output(R"(
      printf 'a.b.c' >bytes; printf '..-..' >copy
      stridepack pack 'vector(3, 1, 2, uint8)' bytes wide --cast int16 --external32
      stridepack unpack 'vector(3, 1, 2, int8)' wide copy --cast int16 --external32 --fragment 1
      cat wide copy | tr '\0' 0)"),
            "0a0b0ca.b.c");

  write("shorts", std::string("a\0b\0,\1", 6));
  expect_refused("stridepack pack int16 shorts - --count 3 --cast int8 --fragment 1", "300");
  expect_refused("stridepack unpack int8 shorts bytes --count 3 --cast int16 --fragment 2", "300");
  expect_refused("stridepack pack int16 shorts - --cast float17", "float17");
  EXPECT_EQ(read("bytes"), "a.b.c");
}

TEST_F(Command, AValueThatDoesNotFitLeavesNothingWritten) {
  write("longs", std::string(80000, 0) + "too large");
  write("out", "old");
  const std::string options = " --count 10001 --fragment 100 --external32 --checksum";
  expect_refused("stridepack pack long longs out" + options, "byte 40000");
  expect_refused("stridepack pack 'struct([1], [0], [long])' longs -" + options, "byte 40000");
  expect_refused("stridepack pack 'resized(0, 8, wchar)' longs -" + options, "byte 20000");
  expect_refused("stridepack unpack long memory longs --count 2 --external32", "packed size is 8");

  if (LDBL_MANT_DIG != 64) return;
  write("quads", std::string(16, 'a') + "\x7f\xfe" + std::string(14, '\xff'));
  for (const char* layout : {"'contiguous(2, long_double)'", "long_double_complex"}) {
    expect_refused(
        fmt::format("cat quads | stridepack unpack {} - longs --external32 --fragment 16", layout),
        "byte ");
  }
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

TEST_F(Command, ProgressShowsOnlyOnATerminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (terminal < 0 || unlockpt(terminal) != 0) GTEST_SKIP() << "no pseudo-terminals";
  // The reader of the pipe makes the job long.
  const std::string long_job = "truncate -s 4M big; stridepack pack byte big - --count 4194304";
  const std::string slow_reader = " | { head -c 1; sleep 0.7; cat; } >/dev/null";
  output(long_job + slow_reader);
  output(long_job + " 2>" + ptsname(terminal) + slow_reader);

  std::string shown(4096, 0);
  shown.resize(std::max<ssize_t>(0, ::read(terminal, shown.data(), shown.size())));
  close(terminal);
  EXPECT_TRUE(shown.starts_with("\rpacking ")) << shown;
  EXPECT_TRUE(contains(shown, " of 4.0 MiB")) << shown;
  EXPECT_TRUE(shown.ends_with("  \r")) << shown;
}

}  // namespace
}  // namespace stridepack::support
