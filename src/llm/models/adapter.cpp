#include "llm/models/adapter.h"

#include <array>
#include <cmath>

#include "core/error.h"
#include "formats/byte_reader.h"
#include "formats/config_folder.h"
#include "formats/excerpt.h"

namespace myna {
namespace {

std::filesystem::path tensor_file(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) ? path / "adapter_model.safetensors" : path;
}

// Other variants of LoRA bring tensors of their own, and those are refused as left over.
void require_plain_lora(const ModelSettings& peft) {
  peft.require_default({"peft_type"}, "LORA");
  peft.require_default({"use_dora"}, 0);
  peft.require_default({"use_qalora"}, 0);
  peft.require_default({"alora_invocation_tokens"});
  for (const std::string_view group : {"alpha_pattern", "layer_replication"})
    require(!peft.has_any_under(group), "{}: Myna does not support {}", peft.file(), group);
  // These subtract the adapter's first values from the base model.
  const std::string start = peft.has_text({"init_lora_weights"}) ? peft.text({"init_lora_weights"}) : "";
  if (start.starts_with("pissa") || start == "olora" || start == "corda" || start == "loftq")
    peft.refuse({"init_lora_weights"}, "an adapter for the unchanged base model");
}

}  // namespace

LoraAdapter::LoraAdapter(const AdapterFile& source)
    : file_(open_model_file(tensor_file(source.path))), scale_(source.scale) {
  require(std::isfinite(scale_), "the scale of {} is {}, expected a number", file_.name, scale_);
  require(!file_.tensors.empty(), "{} holds no tensors, expected a LoRA adapter", file_.name);
  if (is_gguf()) {
    const ModelSettings settings(file_, "adapter");
    require(settings.text({.gguf = "type"}, "") == "lora", "{} is not a LoRA adapter", file_.name);
    settings.require_default({.gguf = "alora.invocation_tokens"});
    alpha_ = settings.number({.gguf = "lora.alpha"}, 0);
  } else {
    const ModelSettings settings(config_folder(source.path) / "adapter_config.json");
    require_plain_lora(settings);
    alpha_ = settings.positive({"lora_alpha"}, 8);
    rank_stabilized_ = settings.flag({"use_rslora"});
  }
}

void LoraAdapter::attach(Ops& ops, std::span<const Replacement> tensor_names, Weights& weights) const {
  const auto rename = [&](const std::string& stored) { return factor_name(stored, tensor_names); };
  weights.add_adapter(
      Weights(ops, file_, Precision::f32, rename), [this](int rank) { return factor_at(rank); }, scale_);
}

std::vector<SourceTensor> LoraAdapter::corrections(std::span<const Replacement> tensor_names) const {
  std::map<std::string, StoredTensor> factors;
  for (const auto& [stored, tensor] : file_.tensors) factors[factor_name(stored, tensor_names)] = tensor;

  std::vector<SourceTensor> products;
  for (const auto& [name, a] : factors) {
    if (!name.ends_with(".lora_a")) continue;
    const std::string layer = name.substr(0, name.rfind('.'));
    const auto second = factors.find(layer + ".lora_b");
    require(second != factors.end(), "{}: {} has no lora_b", file_.name, excerpt(name));
    const StoredTensor& b = second->second;
    const std::int64_t rank = a.rows();
    require(b.size() % rank == 0 && rank % traits(b.type).block_length == 0, "{}: the factors of {} differ in rank",
            file_.name, excerpt(layer));
    const auto scale = static_cast<float>(scale_ * factor_at(static_cast<int>(rank)));
    const SourceTensor up = stored_source(layer + ".weight", {b.type, {b.size() / rank, rank}, b.bytes});
    const SourceTensor down = stored_source(name, {a.type, {rank, a.columns()}, a.bytes});
    products.push_back(product(changed_values(up, [scale](float value) { return scale * value; }), down));
  }
  return products;
}

std::size_t LoraAdapter::fingerprint() const {
  const std::hash<std::string_view> hash;
  std::string facts = fmt::format("{} {} {}", scale_, alpha_, rank_stabilized_);
  for (const auto& [name, tensor] : file_.tensors) facts += fmt::format(" {} {}", name, hash(as_text(tensor.bytes)));
  return hash(facts);
}

std::string LoraAdapter::factor_name(const std::string& stored, std::span<const Replacement> tensor_names) const {
  static constexpr auto kFactorNames = std::to_array<Replacement>({
      {"base_model.model.", ""},
      {".lora_A.weight", ".lora_a"},
      {".lora_B.weight", ".lora_b"},
      {".weight.lora_", ".lora_"},
  });
  const std::string name = replace_parts(stored, kFactorNames);
  return is_gguf() ? name : gguf_tensor_name(name, tensor_names);
}

double LoraAdapter::factor_at(int rank) const {
  return alpha_ == 0 ? 1 : alpha_ / (rank_stabilized_ ? std::sqrt(rank) : rank);
}

}  // namespace myna
