#include "exchange/joint_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/wording.hpp"
#include "exchange/agreement.hpp"
#include "exchange/letter.hpp"
#include "files/output_file.hpp"
#include "files/polling.hpp"
#include "files/shard_folder.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::exchange {
namespace {

using detail::excerpt;
using detail::fail;

/// What must be the same on every rank, in words but for the headers at the end.
std::vector<std::string> declarations(const detail::SavePlan& plan, const Output& output) {
  // The ranks may reach one folder by different paths.
  const std::string file = output.options.max_shard_bytes
                               ? detail::ShardNames(output.path).index()
                               : detail::follow_links(output.path).filename().native();
  std::vector<std::string> items{
      "the file " + excerpt(file),
      fmt::format("{} in {}", detail::counted(plan.tensors.size(), "tensor"),
                  detail::counted(plan.files.size(), "file"))};
  for (const detail::PlannedTensor& tensor : plan.tensors) {
    items.push_back(fmt::format("tensor {} of {}, shape {}", excerpt(tensor.name),
                                name(tensor.layout.dtype()),
                                detail::shape_text(tensor.layout.shape())));
  }
  for (const detail::PlannedFile& each : plan.files) items.push_back(each.header);
  return items;
}

void require_same_declarations(const detail::SavePlan& plan, const Output& output,
                               std::string_view& first) {
  const std::vector<std::string> items = declarations(plan, output);
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string_view theirs = take_text(first);
    if (theirs == items[i]) continue;
    if (i + plan.files.size() >= items.size()) {
      fail(ErrorCode::mismatch, "its metadata, order or shards differ from those of rank 0");
    }
    fail(ErrorCode::mismatch, "it declares {}, where rank 0 declares {}", items[i], theirs);
  }
}

}  // namespace

std::shared_ptr<JointWriter> JointWriter::make(std::unique_ptr<Network> network,
                                               const std::function<detail::SavePlan()>& make_plan,
                                               const Output& output, const Poll& poll) {
  const bool first = network->rank() == 0;
  std::shared_ptr<JointWriter> writer;
  std::string letter;
  agree(*network, [&] {
    if (output.sink) fail(ErrorCode::invalid_argument, "ranks share a path, and not a stream");
    writer.reset(new JointWriter(make_plan(), output.options));
    const detail::Polling polling(writer->with_progress(poll));
    if (!first) return;
    for (const std::string& item : declarations(writer->plan(), output)) append_text(letter, item);
    for (const std::string& name : writer->create(output, true)) append_text(letter, name);
  });
  letter = std::move(network->all_gather(letter).front());
  agree(*network, [&] {
    if (first) return;
    std::string_view rest = letter;
    require_same_declarations(writer->plan(), output, rest);
    std::vector<std::string> names;
    while (!rest.empty()) names.emplace_back(take_text(rest));
    writer->join(output, std::move(names));
  });
  writer->network_ = std::move(network);
  writer->ballot_.emplace(*writer->network_);
  return writer;
}

void JointWriter::commit(const Poll& poll) {
  // Until all ranks have come, others may be writing to them.
  std::shared_ptr<Files> files = take_files();
  if (!files) return Writer::commit(poll);
  const std::lock_guard lock(talking_);
  const std::optional<int> gone = ballot_->vote();
  // The files are gone before any rank goes on.
  if (gone) files.reset();
  ballot_->announce();
  if (gone) fail(ErrorCode::invalid_argument, "on rank {}: the file was discarded", *gone);
  publish_together(std::move(files), poll);
}

void JointWriter::publish_together(std::shared_ptr<Files> files, const Poll& poll) {
  const bool first = network_->rank() == 0;
  Coverage written;
  std::map<int, std::string> letters;
  agree(*network_, [&] {
    written = take_written(files.get());
    const detail::Polling polling(with_progress(poll));
    if (first) return;
    Writer::leave(*files, written);
    std::string& letter = letters[0];
    for (std::size_t tensor = 0; tensor < written.size(); ++tensor) {
      for (const detail::WrittenPart& part : written[tensor]) {
        append(letter, tensor);
        for (const detail::Progression& axis : part.axes) append(letter, axis);
      }
    }
  });
  letters = network_->all_to_all(letters);
  agree(*network_, [&] {
    // After a failure, the files are gone before any rank goes on.
    const std::shared_ptr<Files> last = std::move(files);
    if (!first) return;
    for (const auto& [rank, whole] : letters) {
      for (std::string_view letter = whole; !letter.empty();) {
        const auto tensor = take<std::size_t>(letter);
        detail::WrittenPart& part = written[tensor].emplace_back();
        part.rank = rank;
        part.axes.resize(plan().tensors[tensor].layout.rank());
        for (detail::Progression& axis : part.axes) axis = take<detail::Progression>(letter);
      }
    }
    const detail::Polling polling(with_progress(poll));
    publish(*last, std::move(written));
  });
}

void JointWriter::discard() noexcept try {
  if (!take_files()) return;
  const std::lock_guard lock(talking_);
  ballot_->withdraw();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody else can be told
}

bool JointWriter::settle() noexcept try {
  const std::unique_lock lock(talking_, std::try_to_lock);
  return lock && ballot_->settled();
} catch (const std::exception&) {
  return true;  // Nothing more will come through a network that has failed.
}

}  // namespace stridepack::exchange
