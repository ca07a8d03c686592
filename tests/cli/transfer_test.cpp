// The pack and unpack subcommands.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cfloat>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <tuple>
#include <vector>

#include "command.hpp"
#include "files/handmade.hpp"
#include "stridepack/notation.hpp"
#include "support/elements.hpp"
#include "support/oracle.hpp"
#include "support/random.hpp"
#include "support/random_type.hpp"
#include "support/stream.hpp"

namespace stridepack::support {
namespace {

std::string as_text(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

TEST_F(Command, LayoutFilesAsPeopleSaveThem) {
  write("saved", "\uFEFF# pairs\r\nindexed_block(\r\n\t2,\r\n\t[0, 5, 10,],\r\n\tchar,\r\n)\r\n");
  EXPECT_EQ(output("stridepack pack @saved memory -"), "abfgkl");
  EXPECT_EQ(output("stridepack pack @- memory - <saved"), "abfgkl");
}

TEST_F(Command, RandomLayoutsMatchTheOracle) {
  Random random(11);
  for (int i = 0; i < 60; ++i) {
    const std::int64_t count = random.between(1, 3);
    const Datatype type = random_type(random, {.disjoint_items = count});
    const Oracle oracle(type, count);
    const std::int64_t origin = random.between(0, 3) - oracle.low();
    const std::int64_t size = origin + oracle.high() + random.between(0, 3);
    const std::string source = noise(random, size);
    std::string destination = noise(random, size);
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
    const char* const command =
        "stridepack pack 'vector(200000000, 1, 0, byte)' memory out --fragment 1";
    EXPECT_EQ(interrupt(command, number).status, -number);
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
    EXPECT_EQ(
        output(fmt::format("options='--count 2 --origin {} --fragment {} --encoding external32'\n"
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
      printf abcd | stridepack unpack long - sparse --encoding external32
      head -c 9 sparse | tr '\0' .; rm sparse)"),
            "dcba....e");
}

TEST_F(Command, CastChangesThePackedType) {
  EXPECT_EQ(output(R"(
      printf 'a.b.c' >bytes; printf '..-..' >copy
      stridepack pack 'vector(3, 1, 2, uint8)' bytes wide --cast int16 --encoding external32
      stridepack unpack 'vector(3, 1, 2, int8)' wide copy --cast int16 --encoding external32 --fragment 1
      cat wide copy | tr '\0' 0)"),
            "0a0b0ca.b.c");

  write("shorts", std::string("a\0b\0,\1", 6));
  expect_refused("stridepack pack int16 shorts - --count 3 --cast int8 --fragment 1", "300");
  expect_refused("stridepack unpack int8 shorts bytes --count 3 --cast int16 --fragment 2", "300");
  expect_refused("stridepack pack int16 shorts - --cast float17", "float17");
  EXPECT_EQ(read("bytes"), "a.b.c");
}

TEST_F(Command, ACastRefusesOverflowUnlessItIsAllowed) {
  write("floats", std::string("\0\0\x80\x3f\0\x50\xc3\x47", 8));
  const std::string pack = "stridepack pack float32 floats - --count 2 --fragment 1 --cast float16";
  expect_refused(pack, "100000 at byte 2");
  EXPECT_EQ(output(pack + " --overflow saturate"), std::string("\0\x3c\0\x7c", 4));
  expect_refused("stridepack unpack float16 floats memory --count 2 --fragment 4 --cast float32",
                 "100000");
  expect_refused(pack + " --overflow wrap", "wrap", 2);
}

TEST_F(Command, AnInputThatIsRewrittenMeanwhileIsAnError) {
  const Outcome outcome = run(R"(
      truncate -s 4M big
      { stridepack pack byte big - --count 4194304; echo "status $?" >&2; } |
          { head -c 1; printf x | dd of=big seek=8000 conv=notrunc status=none; cat; } >/dev/null)");
  EXPECT_TRUE(contains(outcome.err, "'big' was rewritten")) << outcome.err;
  EXPECT_TRUE(contains(outcome.err, "status 1\n")) << outcome.err;
}

TEST_F(Command, NoMessageGrowsWithItsInput) {
  for (const char* arguments : {"explain $x", "explain $x.npy", "$x", "explain int8 --count $x",
                                "pack int8 memory $x", "pack int8 memory - --cast $x"}) {
    const Outcome outcome = run(fmt::format("x=$(printf x%050000d 0); stridepack {}", arguments));
    EXPECT_TRUE(outcome.status != 0 && outcome.err.size() < 1100) << arguments;
  }
}

TEST_F(Command, SwappedReversesEachElement) {
  EXPECT_EQ(output("stridepack pack int32 memory - --count 2 --encoding swapped"), "dcbahgfe");
}

TEST_F(Command, ACastThatFailsLateWritesNothing) {
  write("late", std::string(16, 0) + std::string(8, '\xff'));
  write("target", std::string(40, 'z'));
  for (const auto& [from, to, count] : {std::tuple("int8", "uint16", 17),
                                        {"uint8", "int8", 17},
                                        {"uint8", "bool", 17},
                                        {"uint16", "uint8", 9},
                                        {"float32", "int64", 5}}) {
    const std::string options = fmt::format("--count {} --fragment 1", count);
    expect_refused(fmt::format("stridepack pack {} late - --cast {} {}", from, to, options), to);
    output(fmt::format("stridepack pack {} late packed {}", from, options));
    expect_refused(
        fmt::format("stridepack unpack {} packed target --cast {} {}", to, from, options), to);
  }
}

TEST_F(Command, AValueThatDoesNotFitLeavesNothingWritten) {
  write("longs", std::string(80000, 0) + "too large");
  write("out", "old");
  const std::string options = " --count 10001 --fragment 100 --external32 --checksum";
  expect_refused("stridepack pack long longs out" + options, "byte 40000");
  expect_refused("stridepack pack 'struct([1], [0], [long])' longs -" + options, "byte 40000");
  expect_refused("stridepack pack 'resized(0, 8, wchar)' longs -" + options, "byte 20000");
  expect_refused("stridepack unpack long memory longs --count 2 --encoding external32",
                 "packed size is 8");

  if (LDBL_MANT_DIG != 64) return;
  write("quads", std::string(16, 'a') + "\x7f\xfe" + std::string(14, '\xff'));
  for (const char* layout : {"'contiguous(2, long_double)'", "long_double_complex"}) {
    expect_refused(
        fmt::format("cat quads | stridepack unpack {} - longs --encoding external32 --fragment 16",
                    layout),
        "byte ");
  }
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
