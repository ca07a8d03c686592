// Opening sharded checkpoints and folders.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <future>
#include <thread>

#include "files/fixture.hpp"

namespace stridepack::support {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class OpeningShards : public TensorFiles {
 protected:
  /// Each tensor has a letter for its name, and `value` as its one byte.
  static std::string shard(std::string_view names, char value, const std::string& metadata = "{}") {
    std::string json = R"({"__metadata__":)" + metadata;
    for (std::size_t i = 0; i < names.size(); ++i) {
      json += fmt::format(R"(,"{}":{{"dtype":"U8","shape":[],"data_offsets":[{},{}]}})", names[i],
                          i, i + 1);
    }
    return safetensors_file(json + '}', std::string(names.size(), value));
  }

  static std::string index(const std::string& entries) {
    return R"({"metadata":{"total_size":7,"weight_map":[1]},"weight_map":{)" + entries + "}}";
  }

  static std::string contents(const TensorFile& file) {
    std::string all;
    for (const std::string& name : file.names()) all += name + bytes_in(file[name].read());
    return all;
  }

  void write_set() {
    write("m-1-of-2.safetensors", shard("ca", '1', R"({"format":"pt","rank":"0"})"));
    write("m-2-of-2.safetensors", shard("b", '2', R"({"format":"pt","rank":"1","only":"x"})"));
    write(usual_index, index(entries));
  }

  const std::string usual_index = "model.safetensors.index.json";
  const std::string entries =
      R"("c":"m-1-of-2.safetensors","b":"m-2-of-2.safetensors","a":"./m-1-of-2.safetensors")";
};

TEST_F(OpeningShards, AnIndexOrItsFolderGivesEveryTensor) {
  write_set();
  for (const std::string& name : {usual_index, ""s, "."s}) {
    const TensorFile file(path(name));
    EXPECT_EQ(contents(file), "a1b2c1");
    EXPECT_EQ(file.metadata(), (Metadata{{"format", "pt"}, {"only", "x"}}));
    EXPECT_EQ(file.shards().size(), 2);
  }
  EXPECT_EQ(contents(open(index(""))), "");
}

TEST_F(OpeningShards, AnIndexMayBeSavedInAnyEditor) {
  write_set();
  const std::string text = "\r\n" + index(entries + ",\r\n\t" + entries) + "\r\n";
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : text) {
    little += {c, 0};
    big += {0, c};
  }
  for (const std::string& saved : {text, "\uFEFF" + text, little, big}) {
    EXPECT_EQ(contents(open(saved)), "a1b2c1");
  }
}

TEST_F(OpeningShards, TheLengthOfAHeaderIsNotTakenForAnIndex) {
  for (const int length : {0x7B, 0x7B20, 0x7BFEFF}) {
    EXPECT_TRUE(open(safetensors_file("{}" + std::string(length - 2, ' '))).names().empty());
  }
}

TEST_F(OpeningShards, TheLinksOfAHuggingFaceCacheAreFollowed) {
  write_set();
  fs::create_directories(path("snapshots/main"));
  for (const auto& [name, unused] : files()) {
    if (name == "snapshots") continue;
    fs::rename(path(name), path("blob" + name));
    fs::create_symlink("../../blob" + name, path("snapshots/main/" + name));
  }
  EXPECT_EQ(contents(TensorFile(path("snapshots/main"))), "a1b2c1");
}

TEST_F(OpeningShards, AnIndexNamesNoFileOutsideItsFolder) {
  write("../outside", shard("a", '0'));
  fs::create_directory(path("sub"));
  write("sub/x..y", shard("a", '1'));
  for (const std::string& name :
       {"../outside"s, "sub/../../outside"s, "sub/../sub/x..y"s, path("../outside").string(),
        path("sub/x..y").string(), "\\u002e./outside"s}) {
    EXPECT_REFUSED(open(index(R"("a":")" + name + '"')), format, "outside the index's folder");
  }
  EXPECT_EQ(contents(open(index(R"("a":"sub/x..y")"))), "a1");
}

TEST_F(OpeningShards, WhatIsWrongIsNamed) {
  write("ab", shard("ab", '1'));
  write("cut", shard("ab", '1').substr(0, 50));
  write("array", npy_file(npy_dict("'|u1'", "()"), "a"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {index(R"("a":"ab")"), "ab': it has tensor \"b\", which the index does not put there"},
      {index(R"("b":"ab")"), "it has tensor \"a\""},
      {index(R"("a":"ab","b":"ab","c":"ab")"), "ab': it lacks tensor \"c\""},
      {index(R"("a":"ab","a":"cut")"), R"(tensor "a" in both "ab" and "cut")"},
      {index(R"("a":"cut")"), "cut': it is truncated"},
      {index(R"("array":"array")"), "it is not safetensors"},
      {index(R"("a":"given")"), "not safetensors, .npy"},
      {index(R"("a":"")"), "no file's name"},
      {index(R"("a":"ab\u0000")"), "no file's name"},
      {index(R"("a":["ab"])"), "for tensor \"a\" is not a string"},
      {index(R"("a":{"b":"ab"})"), "for tensor \"a\" is not a string"},
      {index(R"("a":"ab",)"), "not valid JSON at byte"},
      {R"({"weight_map":"ab"})", "weight_map is not a JSON object"},
      {R"({"weight_map":{},"weight_map":{}})", "weight_map twice"},
      {R"({"model_type":"gpt2"})", "configuration"},
      {"\xFF\xFE{\0\0\xD8"s, "UTF-16"}};
  for (const auto& each : cases) EXPECT_REFUSED(open(each.first), format, each.second);
  EXPECT_REFUSED(open(index(R"("a":"gone")")), io, "its shard \"gone\" is missing");
  EXPECT_REFUSED(open("{\"x\":" + repeated("[", 128)), limit, "nests");
  fs::resize_file(path("given"), 100'000'001);
  EXPECT_REFUSED(TensorFile(path("given")), limit, "the limit for an index");
}

TEST_F(OpeningShards, AFolderMustHoldOneCheckpoint) {
  const auto opened = [&] { return contents(TensorFile(path(""))); };
  write_set();
  fs::rename(path(usual_index), path(".hidden.safetensors"));
  EXPECT_REFUSED(opened(), io, "shards, but no index");
  write("unet.safetensors", shard("u", '3'));
  EXPECT_EQ(opened(), "u3");
  write("unet.fp16.safetensors", shard("u", '4'));
  EXPECT_REFUSED(opened(), io, R"(one of "unet.fp16.safetensors", "unet.safetensors")");
  write("unet.safetensors.index.fp16.json", index(R"("u":"unet.fp16.safetensors")"));
  EXPECT_REFUSED(opened(), io, R"(one of "unet.safetensors", "unet.safetensors.index.fp16.json")");
  fs::remove(path("unet.safetensors"));
  EXPECT_EQ(opened(), "u4");
  write("unet.safetensors.index.json", index(entries));
  EXPECT_REFUSED(opened(), io, "several checkpoints");
  write_set();
  EXPECT_EQ(opened(), "a1b2c1");
  write("model.safetensors", shard("m", '5'));
  EXPECT_EQ(opened(), "m5");
}

TEST_F(OpeningShards, ThereMayBeMoreShardsThanDescriptors) {
  std::string listed;
  std::string expected;
  for (int i = 0; i < 200; ++i) {
    const std::string name = fmt::format("{:03}", i);
    write(name,
          safetensors_file(
              fmt::format(R"({{"{}":{{"dtype":"U8","shape":[3],"data_offsets":[0,3]}}}})", name),
              name));
    listed += fmt::format(R"({}"{}":"{}")", i == 0 ? "" : ",", name, name);
    expected += name + name;
  }
  rlimit old{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &old), 0);
  const rlimit low{64, old.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  EXPECT_NO_THROW({
    const TensorFile file = open(index(listed));
    EXPECT_EQ(contents(file) + contents(TensorFile(path("given"))), expected + expected);
    EXPECT_EQ(file.map().size(), 200);
    for (const char* name : {"000", "199"}) {
      fs::copy_file(path(name), path("new"));
      fs::last_write_time(path("new"), fs::last_write_time(path(name)));
      fs::rename(path("new"), path(name));
    }
    EXPECT_EQ(bytes_in(file["000"].read()), "000");
    EXPECT_REFUSED(file["199"].read(), format, "was replaced");
  });
  setrlimit(RLIMIT_NOFILE, &old);
}

TEST_F(OpeningShards, ASetThatIsBeingReplacedIsOldOrNew) {
  for (const char version : {'1', '2'}) {
    const std::string folder = version + "/"s;
    fs::create_directory(path(folder));
    for (const char* name : {"a", "b", "c"}) write(folder + name, shard(name, version));
    write(folder + usual_index, index(R"("a":"a","b":"b","c":"c")"));
  }
  for (int round = 0; round < 200; ++round) {
    std::atomic<bool> ready = false;
    auto reader = std::async(std::launch::async, [&] {
      ready = true;
      return contents(TensorFile(path("1")));
    });
    while (!ready) std::this_thread::yield();
    for (auto pause = random.between(0, 20); pause > 0; --pause)
      std::ignore = fs::exists(path("1"));
    if (renameat2(AT_FDCWD, path("1").c_str(), AT_FDCWD, path("2").c_str(), RENAME_EXCHANGE) != 0) {
      GTEST_SKIP() << "the file system can't exchange folders";
    }
    const std::string all = reader.get();
    ASSERT_TRUE(all == "a1b1c1" || all == "a2b2c2") << all;
  }
}

}  // namespace
}  // namespace stridepack::support
