// Kills and full disks at every step of a save, and what a folder of shards holds afterwards.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "files/fixture.hpp"
#include "stridepack/tensor_writer.hpp"

namespace {

/// What becomes of the calls below, which change the disk and take the place of the C library's.
struct Disaster {
  int calls_before = -1;  ///< None comes if it is negative.
  int error = 0;          ///< Or 0 for a kill.
  bool lasts = false;
  bool has_hard_links = true;
} disaster;

template <class... Arguments>
long unless_disaster(long call, Arguments... arguments) {
  if (disaster.calls_before != 0) {
    if (disaster.calls_before > 0) --disaster.calls_before;
    return syscall(call, arguments...);
  }
  if (disaster.error == 0) raise(SIGKILL);
  // A full disk still lets files be removed.
  if (call == SYS_unlinkat) return syscall(call, arguments...);
  if (!disaster.lasts) disaster.calls_before = -1;
  errno = disaster.error;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pwrite64(int descriptor, const void* bytes, std::size_t size, off64_t offset) {
  return unless_disaster(SYS_pwrite64, descriptor, bytes, size, offset);
}
extern "C" int linkat(int from_in, const char* from, int to_in, const char* to,
                      int flags) noexcept {
  if (flags == 0 && !disaster.has_hard_links) {
    errno = EPERM;
    return -1;
  }
  return static_cast<int>(unless_disaster(SYS_linkat, from_in, from, to_in, to, flags));
}
extern "C" int renameat(int from_in, const char* from, int to_in, const char* to) noexcept {
  return static_cast<int>(unless_disaster(SYS_renameat2, from_in, from, to_in, to, 0));
}
extern "C" int unlinkat(int directory, const char* name, int flags) noexcept {
  return static_cast<int>(unless_disaster(SYS_unlinkat, directory, name, flags));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace stridepack::support {
namespace {

namespace fs = std::filesystem;
using Contents = std::map<std::string, std::string>;

class Crashing : public TensorFiles {
 protected:
  ~Crashing() override { disaster = {}; }

  /// Six tensors of 100 bytes.
  Contents new_contents() {
    Contents contents;
    for (const char* name : {"a", "b", "c", "d", "e", "f"}) contents[name] = noise(random, 100);
    return contents;
  }

  void save_set(const Contents& contents, int shards, const std::string& target = "") const {
    std::vector<NamedTensor> tensors;
    for (const auto& [name, bytes] : contents) {
      tensors.push_back({name, {bytes, Layout(Dtype::uint8, {100})}});
    }
    save({path(target), {.max_shard_bytes = 600 / shards}}, tensors);
  }

  static Contents contents_of(const TensorFile& file) {
    Contents contents;
    for (const std::string& name : file.names()) contents[name] = bytes_in(file[name].read());
    return contents;
  }

  /// By the rules of transformers. Our own reader must agree.
  [[nodiscard]] Contents loaded() const {
    std::set<std::string> shards{"model.safetensors"};
    if (!fs::exists(path("model.safetensors"))) {
      shards.clear();
      const auto index = nlohmann::json::parse(read("model.safetensors.index.json"));
      for (const auto& shard : index.at("weight_map")) shards.insert(shard.get<std::string>());
    }
    Contents contents;
    for (const std::string& shard : shards) contents.merge(contents_of(TensorFile(path(shard))));
    EXPECT_TRUE(contents_of(TensorFile(path(""))) == contents);
    return contents;
  }

  [[nodiscard]] std::string listing() const {
    std::string names;
    for (const auto& [name, contents] : files()) names += name + ' ';
    return names;
  }

  /// Runs `work` in a child that is killed at that call. Returns whether it got through.
  static bool survives(int calls, const std::function<void()>& work) {
    const pid_t child = fork();
    if (child == 0) {
      disaster.calls_before = calls;
      _exit(refusal(work).code ? 1 : 0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return !WIFSIGNALED(status);
  }

  /// `replace` must leave `old` or `fresh`, whatever happens, and `restore` brings back `old`.
  void try_every_step(const Contents& old, const Contents& fresh,
                      const std::function<void()>& restore, const std::function<void()>& replace) {
    bool through = false;
    for (int calls = 0; !through; ++calls) {
      SCOPED_TRACE(calls);
      restore();
      through = survives(calls, replace);
      const Contents found = loaded();
      ASSERT_TRUE(found == fresh || (found == old && !through));
      for (const bool lasts : {false, true}) {
        restore();
        const Contents before = files();
        disaster = {calls, ENOSPC, lasts};
        const Refusal failure = refusal(replace);
        disaster = {};
        ASSERT_TRUE(failure.code ? failure.is(ErrorCode::io, "No space") && files() == before
                                 : loaded() == fresh)
            << failure.message;
      }
    }
  }
};

TEST_F(Crashing, AFolderHoldsTheOldSetOrTheNew) {
  const Contents old = new_contents();
  const Contents fresh = new_contents();
  write("config.json", "{}");
  for (const auto& [from, to] : {std::pair(3, 3), {3, 2}, {1, 3}, {3, 1}, {1, 1}}) {
    SCOPED_TRACE(std::to_string(from) + " to " + std::to_string(to));
    try_every_step(old, fresh, [&] { save_set(old, from); }, [&] { save_set(fresh, to); });
    EXPECT_EQ(read("config.json"), "{}");
  }
}

TEST_F(Crashing, AFileInPartsOrFromItselfIsOldOrNew) {
  const std::string values = noise(random, 40'000);
  const View view(values, Layout(Dtype::uint8, {4, 10'000}));
  const auto restore = [&] { save(path("model.safetensors"), {{"w", view}}); };
  const Slice back{.step = -1};
  const Contents old{{"w", values}};
  const Contents fresh{{"w", {values.rbegin(), values.rend()}}};
  const auto reversed = [&] { return TensorFile(path(""))["w"].slice(0, back).slice(1, back); };
  try_every_step(old, fresh, restore,
                 [&] { save(path("model.safetensors"), {{"w", reversed()}}); });
  try_every_step(old, fresh, restore, [&] {
    TensorWriter out = create(path("model.safetensors"), {{"w", view.dtype(), view.shape()}});
    for (const Slice& columns : {Slice{0, 5000}, {5000, {}, 2}, {5001, {}, 2}}) {
      out["w"].slice(1, columns).write(reversed().slice(1, columns));
    }
    out.commit();
  });
}

TEST_F(Crashing, TheNextSaveTidiesUp) {
  const Contents contents = new_contents();
  for (const auto& [from, to] : {std::pair(3, 3), {2, 3}, {1, 3}, {3, 1}}) {
    bool through = false;
    for (int calls = 0; !through; ++calls) {
      save_set(contents, from);
      // The second crash must not make the first one's files forgotten.
      through = survives(calls, [&] { save_set(contents, to); });
      survives(calls / 2, [&] { save_set(contents, 6); });
      save_set(contents, 2);
      // A kill between a link and its rename leaves that one name.
      for (const auto& [name, bytes] : files()) {
        if (name.starts_with(".stridepack-") && name != ".stridepack-model") fs::remove(path(name));
      }
      ASSERT_EQ(listing(),
                "model-00001-of-00002.safetensors model-00002-of-00002.safetensors "
                "model.safetensors.index.json ")
          << from << " to " << to << ", " << calls;
    }
  }
}

TEST_F(Crashing, ShardsThatNoIndexNamesAreKept) {
  const Contents strays{{"model-00002-of-00003.safetensors", "of a download"},
                        {"model-00001-of-00007.safetensors", "of another run"},
                        {"model-tmp0123abcd-00001-of-00002.safetensors", "of a copy"}};
  for (const auto& [name, bytes] : strays) write(name, bytes);
  for (const int shards : {2, 3, 3, 1, 3, 2}) {
    const Contents contents = new_contents();
    survives(static_cast<int>(random.between(0, 25)), [&] { save_set(contents, shards); });
    save_set(contents, shards);
    EXPECT_TRUE(loaded() == contents);
    for (const auto& [name, bytes] : strays) EXPECT_EQ(read(name), bytes);
    const auto is_shown = [](const auto& file) { return !file.first.starts_with('.'); };
    EXPECT_EQ(std::ranges::count_if(files(), is_shown), 3 + shards + (shards > 1 ? 1 : 0));
  }
}

TEST_F(Crashing, WithoutHardLinksTheSetKeepsOtherNames) {
  disaster.has_hard_links = false;
  for (int round = 0; round < 3; ++round) {
    const Contents contents = new_contents();
    save_set(contents, 3);
    EXPECT_TRUE(loaded() == contents);
    EXPECT_EQ(files().size(), 4);
  }
}

TEST_F(Crashing, OnlyTheOldSetIsRemoved) {
  const Contents contents = new_contents();
  const std::string outside = path("../outside.safetensors");
  for (const char* name : {"odd.safetensors", "adapter.safetensors", "config.json",
                           "model.fp16-00001-of-00002.safetensors", "../outside.safetensors"}) {
    write(name, "x");
  }
  write("model.safetensors.index.json",
        R"({"weight_map": {"a": "odd.safetensors", "b": "config.json"}})");
  save_set(contents, 1);
  write("model.safetensors.index.json", R"({"weight_map": {"a": "../outside.safetensors"}})");
  save_set(contents, 1);
  EXPECT_EQ(listing(),
            "adapter.safetensors config.json model.fp16-00001-of-00002.safetensors "
            "model.safetensors ");
  EXPECT_TRUE(fs::exists(outside));

  save_set(contents, 2, "unet/part.safetensors.index.json");
  EXPECT_TRUE(fs::exists(path("unet/part-00002-of-00002.safetensors")));
  for (const char* name : {"m.safetensors", "m.NPZ", "m.npy", "m.index.json"}) {
    EXPECT_REFUSED(save_set(contents, 2, name), invalid_argument, "into a folder");
  }
  EXPECT_REFUSED(save_set(contents, 2, "\n.safetensors.index.json"), invalid_argument, "control");
  EXPECT_REFUSED(save_set(contents, 2, "config.json/"), io, "Not a directory");
  EXPECT_REFUSED(save_set(contents, 2, "no/such"), io, "No such file");
  EXPECT_REFUSED(save({"", {.max_shard_bytes = 1}}, {}), io, "No such file");
  create({path("new"), {.max_shard_bytes = 1}}, {{"w", Dtype::int8, {1}}}).discard();
  EXPECT_FALSE(fs::exists(path("new")));
}

TEST_F(Crashing, TheSingleFileMayBeOneOfTheShards) {
  const Contents old = new_contents();
  const Contents fresh = new_contents();
  const auto restore = [&] {
    save_set(old, 2);
    auto index = nlohmann::json::parse(read("model.safetensors.index.json"));
    fs::rename(path("model-00001-of-00002.safetensors"), path("model.safetensors"));
    fs::rename(path("model-00002-of-00002.safetensors"), path("model_mtp.safetensors"));
    for (const auto& [name, bytes] : old) {
      index["weight_map"][name] = name < "d" ? "model.safetensors" : "model_mtp.safetensors";
    }
    index["metadata"]["step"] = 7;
    write("model.safetensors.index.json", index.dump());
  };
  for (const int shards : {1, 2}) {
    bool through = false;
    for (int calls = 0; !through; ++calls) {
      restore();
      through = survives(calls, [&] { save_set(fresh, shards); });
      const Contents found = contents_of(TensorFile(path("")));
      ASSERT_TRUE(found == fresh || (found == old && !through)) << shards << ' ' << calls;
      if (found != old) continue;
      EXPECT_EQ(nlohmann::json::parse(read("model.safetensors.index.json"))["metadata"]["step"], 7);
    }
    EXPECT_FALSE(fs::exists(path("model_mtp.safetensors")));
    EXPECT_TRUE(loaded() == fresh);
  }
}

TEST_F(Crashing, ASetThatTheSingleFileHidesIsKept) {
  save_set(new_contents(), 2);
  save(path("model.safetensors"), {});
  const Contents before = files();
  for (const int shards : {1, 2, 3}) {
    EXPECT_REFUSED(save_set(new_contents(), shards), invalid_argument, "two checkpoints");
    EXPECT_TRUE(files() == before);
  }
}

TEST_F(Crashing, WhatAnotherIndexNamesIsKept) {
  const Contents ema = new_contents();
  save_set(ema, 2);
  fs::copy(path("model.safetensors.index.json"), path("ema.safetensors.index.json"));
  for (const int shards : {3, 1}) {
    const Contents before = files();
    EXPECT_REFUSED(save_set(new_contents(), 2), invalid_argument, "is a shard of \"ema");
    EXPECT_TRUE(files() == before);
    save_set(new_contents(), shards);
    EXPECT_TRUE(contents_of(TensorFile(path("ema.safetensors.index.json"))) == ema);
  }
  write("ema.safetensors.index.json", R"({"weight_map": {"a": "model.safetensors"}})");
  EXPECT_REFUSED(save_set(ema, 3), invalid_argument, "is a shard of \"ema");
}

TEST_F(Crashing, ADiscardRemovesOnlyTheFolderThatItMade) {
  const fs::path original = fs::current_path();
  fs::create_directories(path("elsewhere/new"));
  fs::current_path(path(""));
  TensorWriter out = create({"new", {.max_shard_bytes = 1}}, {{"w", Dtype::int8, {1}}});
  fs::current_path("elsewhere");
  out.discard();
  fs::current_path(original);
  EXPECT_TRUE(fs::exists(path("elsewhere/new")) && !fs::exists(path("new")));
}

TEST_F(Crashing, ACacheOfLinksIsReshardedOntoItself) {
  const Contents contents = new_contents();
  for (const auto& [from, to] : {std::pair(2, 2), {2, 1}, {1, 1}, {1, 3}}) {
    save_set(contents, from);
    Contents blobs;
    for (const auto& [name, bytes] : files()) {
      blobs["../blob-" + name] = bytes;
      fs::rename(path(name), path("../blob-" + name));
      fs::permissions(path("../blob-" + name), fs::perms{0640});
      fs::create_symlink("../blob-" + name, path(name));
    }
    const TensorFile old(path(""));
    std::vector<NamedTensor> tensors;
    for (const std::string& name : old.names()) tensors.push_back({name, old[name]});
    save({path(""), {.max_shard_bytes = 600 / to}}, tensors);
    EXPECT_TRUE(loaded() == contents);
    for (const auto& [name, bytes] : blobs) EXPECT_TRUE(read(name) == bytes);
    for (const auto& [name, bytes] : files()) {
      EXPECT_EQ(fs::symlink_status(path(name)).permissions(), fs::perms{0640}) << name;
    }
  }
}

TEST_F(Crashing, ThereMayBeMoreShardsThanDescriptors) {
  Contents contents;
  for (int i = 0; i < 100; ++i) contents[std::to_string(i)] = noise(random, 100);
  rlimit original{};
  getrlimit(RLIMIT_NOFILE, &original);
  const rlimit few{64, original.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  const Refusal failure = refusal([&] { save_set(contents, 6); });
  setrlimit(RLIMIT_NOFILE, &original);
  EXPECT_FALSE(failure.code) << failure.message;
  EXPECT_TRUE(loaded() == contents);
  EXPECT_EQ(files().size(), 101);
}

}  // namespace
}  // namespace stridepack::support
