#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "llm/generation/generator.h"

namespace myna {

struct RunningText {
  int id = 0;  // No other text of the model has had it.
  std::shared_ptr<const GenerationOptions> options;
  GenerationUsage usage;
};

// The texts that a model's jobs are writing, for any thread to look at.
class RunningTexts {
 public:
  int add(const GenerationOptions& options) {
    const std::scoped_lock lock(mutex_);
    texts_[next_id_] = {next_id_, std::make_shared<const GenerationOptions>(options)};
    return next_id_++;
  }

  // Returns the usage that it replaces.
  GenerationUsage update(int id, const GenerationUsage& usage) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(texts_.at(id).usage, usage);
  }

  void remove(int id) {
    const std::scoped_lock lock(mutex_);
    texts_.erase(id);
  }

  // Oldest first, whoever their owners are.
  std::vector<RunningText> list() const {
    const std::scoped_lock lock(mutex_);
    std::vector<RunningText> texts;
    texts.reserve(texts_.size());
    for (const auto& [id, text] : texts_) texts.push_back(text);
    return texts;
  }

 private:
  mutable std::mutex mutex_;
  std::map<int, RunningText> texts_;
  int next_id_ = 0;
};

}  // namespace myna
