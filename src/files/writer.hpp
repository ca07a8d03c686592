// The files of a save, from their creation to their commit. Every way to save goes through it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "files/coverage.hpp"
#include "files/save_plan.hpp"
#include "stridepack/api.h"
#include "stridepack/save.hpp"

namespace stridepack::detail {

/// What a write to `part` asks of its source and its options.
void check_source(const Source& source, const Layout& part, const CopyOptions& options);

/// Any number of threads may use one at once.
class STRIDEPACK_API Writer {
 public:
  /// Creates the files, and writes their headers.
  Writer(SavePlan plan, const Output& output, const Poll& poll);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  virtual ~Writer();

  [[nodiscard]] const SavePlan& plan() const { return plan_; }

  /// What a long call polls: the progress, and then `poll`, which must outlive the result.
  [[nodiscard]] Poll with_progress(const Poll& poll) const;

  /// `part` is some of the layout of the plan's tensor.
  void write(std::size_t tensor, const Layout& part, const Source& source, CopyOptions options,
             const Poll& poll);
  virtual void commit(const Poll& poll);
  /// A write that is under way still ends first.
  virtual void discard() noexcept { take_files(); }

  struct Files;
  /// Ends the writing, without telling any other process. The unfinished files last as long as the
  /// result, which is null if it had ended before.
  std::shared_ptr<Files> take_files() noexcept;

 protected:
  using Coverage = std::vector<std::vector<WrittenPart>>;  ///< For each tensor.

  // The steps, for processes that share the files. One of them creates and publishes those.

  Writer(SavePlan plan, OutputOptions options);
  /// Returns the names by which the others `join`, if `shared`.
  std::vector<std::string> create(const Output& output, bool shared);
  void join(const Output& output, std::vector<std::string> names);
  /// What this process has written to the files that were taken. Throws if there are none, or if a
  /// write has failed or is under way.
  Coverage take_written(const Files* taken);
  /// Syncs what a process that has joined has written, which only its own machine may hold.
  void leave(const Files& files, const Coverage& written) const;
  /// Throws unless the parts cover every tensor.
  void publish(Files& files, Coverage written) const;

 private:
  std::shared_ptr<Files> begin_write(const Layout& part);
  [[nodiscard]] std::shared_ptr<Files> files_at(const Output& output) const;

  SavePlan plan_;
  OutputOptions options_;
  std::atomic<std::int64_t> done_bits_ = 0;

  std::mutex changing_;           ///< Guards the rest.
  std::shared_ptr<Files> files_;  ///< Null once it is closed.
  Coverage written_;
  int writes_ = 0;  ///< That are under way.
  bool failed_ = false;
  std::exception_ptr removed_;  ///< From a write that found another process's file gone.
  std::int64_t next_bit_ = 0;   ///< Of a stream.
};

}  // namespace stridepack::detail
