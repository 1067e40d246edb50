#pragma once

#include <span>
#include <string>

#include "formats/source_tensor.h"
#include "llm/models/checkpoint.h"
#include "llm/models/language_model.h"

namespace myna {

// The files of a LoRA adapter, in GGUF or as PEFT saves them.
class LoraAdapter {
 public:
  explicit LoraAdapter(const AdapterFile& source);

  bool is_gguf() const { return file_.string("format") == "gguf"; }
  std::string architecture() const { return file_.string("general.architecture"); }  // Only GGUF has one.

  // The adapter then outlives `weights`. `tensor_names` are the architecture's own.
  void attach(Ops& ops, std::span<const Replacement> tensor_names, Weights& weights) const;

  // What it adds to each weight, under that weight's name and in the adapter's own layout.
  std::vector<SourceTensor> corrections(std::span<const Replacement> tensor_names) const;
  std::size_t fingerprint() const;  // Of its factors and their scale.
  const ModelFile& file() const { return file_; }

 private:
  std::string factor_name(const std::string& stored, std::span<const Replacement> tensor_names) const;
  double factor_at(int rank) const;

  ModelFile file_;
  float scale_;
  double alpha_ = 0;  // Over the rank, it scales the product. 0 stands for the rank.
  bool rank_stabilized_ = false;
};

}  // namespace myna
