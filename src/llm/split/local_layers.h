#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "llm/models/language_model.h"
#include "llm/split/later_layers.h"

namespace myna {

// A later part of a model, in this process.
class LocalLayers final : public LaterLayers {
 public:
  LocalLayers(std::unique_ptr<Ops> ops, const std::filesystem::path& path, const LoadOptions& options);

  void handle(PartMessage& message) override;
  bool works_alongside() const override { return false; }

 private:
  void pass(PartMessage& message);

  std::unique_ptr<Ops> ops_;
  LanguageNetwork network_;
  bool is_last_;
  std::map<int, StatePool> caches_;
  StackBatch batch_;
};

}  // namespace myna
