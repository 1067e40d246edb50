#include "formats/quantized_checkpoint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <utility>

#include "blocks/block.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/readers.h"
#include "formats/scaled_tensor.h"

namespace myna {
namespace {

using Sizes = std::vector<std::int64_t>;

std::string with_ending(std::string_view name, std::string_view old_ending, std::string_view ending) {
  return fmt::format("{}{}", name.substr(0, name.size() - old_ending.size()), ending);
}

// Checks one key of a quantization_config.
void require_readable(std::string_view key, const ModelFile::Value& value, std::string_view config_name) {
  const auto* text = std::get_if<std::string>(&value);
  const auto require_one_of = [&](std::initializer_list<std::string_view> known) {
    if (text == nullptr || std::ranges::count(known, *text) > 0) return;
    fail("{}: {} is {}, expected one of {}; Myna reads other quantized weights only from GGUF", config_name,
         excerpt(key), excerpt(*text), fmt::join(known, ", "));
  };
  if (key.ends_with(".quant_method"))
    require_one_of({"fp8", "fbgemm_fp8", "mxfp8", "mxfp4", "modelopt", "compressed-tensors"});
  if (key.ends_with(".weights.type")) require_one_of({"float"});
  if (key.ends_with("quantization_config.format")) {
    require_one_of({"float-quantized", "naive-quantized", "mxfp8-quantized", "nvfp4-pack-quantized",
                    "mxfp4-pack-quantized", "mixed-precision"});
  }
  if (key.ends_with(".quant_algo")) {
    require_one_of({"FP8", "FP8_PER_CHANNEL_PER_TOKEN", "FP8_PB_WO", "MXFP8", "NVFP4", "W4A16_NVFP4", "W4A8_NVFP4_FP8",
                    "MXFP4", "MIXED_PRECISION"});
  }
  const bool has_zero_points = key.ends_with(".weights.symmetric") && value == ModelFile::Value(std::int64_t{0});
  const bool is_rotated = key.find(".transform_config.config_groups.") != std::string_view::npos;
  require(!has_zero_points && !is_rotated, "{}: {} asks for {}, which Myna does not support", config_name, excerpt(key),
          is_rotated ? "rotated weights" : "zero points");
}

class ScaleJoiner {
 public:
  ScaleJoiner(ModelFile& file, const ScaleBlock& block) : file_(file), block_(block) {}

  // It does nothing for bytes that are not codes, such as a mask.
  void join(const std::string& stored_name) {
    const auto found = file_.byte_tensors.find(stored_name);
    if (found == file_.byte_tensors.end()) return;
    ByteTensor codes = found->second;
    std::string name = stored_name;
    std::optional<StoredScales> scales;
    if (name.ends_with("_blocks") && codes.kind == ByteTensor::Kind::u8 && codes.shape.size() > 2) {  // gpt-oss's.
      name = with_ending(name, "_blocks", "");
      scales = take_scales(name, {"_scales"});
      codes.shape.end()[-2] *= codes.shape.back();
      codes.shape.pop_back();
    } else {
      if (name.ends_with("_packed")) name = with_ending(name, "_packed", "");
      scales = take_scales(name, {"_scale_inv", "_scale", "_weight_scale"});
      if (!scales && name.ends_with("weight")) scales = take_scales(with_ending(name, "weight", ""), {"qscale_weight"});
    }
    if (!scales) return;
    file_.byte_tensors.erase(stored_name);
    add(name, codes, *scales);
  }

  // llama.cpp multiplies a product by "NAME.scale".
  void join_gguf(const std::string& name, StoredTensor& tensor) {
    const std::string layer = with_ending(name, "weight", "");
    file_.tensors.erase(layer + "input_scale");
    ScaledTensor scaled{.code_kind = ScaledTensor::Codes::nvfp4_blocks,
                        .codes = tensor.bytes,
                        .rows = {tensor.size() / tensor.shape.back(), tensor.size() / tensor.shape.back()},
                        .columns = {tensor.shape.back(), tensor.shape.back()}};
    if (take_factors(layer + "scale", scaled)) tensor = shown(std::move(scaled), tensor.shape);
  }

 private:
  struct StoredScales {
    ScaledTensor::Scales kind;
    Sizes shape;
    std::span<const std::byte> bytes;
  };

  static StoredTensor shown(ScaledTensor scaled, Sizes shape) {
    const ElementType type = scaled.compact_type();
    return {.type = type, .shape = std::move(shape), .scaled = std::make_shared<ScaledTensor>(std::move(scaled))};
  }

  std::optional<StoredScales> take_scales(const std::string& name, std::initializer_list<std::string_view> endings) {
    using enum ScaledTensor::Scales;
    for (const std::string_view ending : endings) {
      const std::string own = with_ending(name, "", ending);
      if (const auto floats = file_.tensors.find(own); floats != file_.tensors.end() && !floats->second.scaled) {
        const StoredTensor tensor = file_.tensors.extract(floats).mapped();
        if (tensor.type == ElementType::f32) return {{f32, tensor.shape, tensor.bytes}};
        return {{tensor.type == ElementType::f16 ? f16 : bf16, tensor.shape, tensor.bytes}};
      }
      if (const auto bytes = file_.byte_tensors.extract(own)) {
        const ByteTensor& tensor = bytes.mapped();
        if (tensor.kind == ByteTensor::Kind::e5m2)
          fail("{}: {} is F8_E5M2, which no scales are", file_.name, excerpt(own));
        return {{tensor.kind == ByteTensor::Kind::e4m3 ? e4m3 : e8m0, tensor.shape, tensor.bytes}};
      }
    }
    return std::nullopt;
  }

  bool take_factors(const std::string& name, ScaledTensor& scaled) {
    const auto stored = file_.tensors.extract(name);
    if (!stored) return false;
    const std::int64_t rows = scaled.matrices * scaled.rows.size;
    require(!stored.mapped().scaled && rows % stored.mapped().size() == 0,
            "{} is damaged: {} has {} scales for {} rows", file_.name, excerpt(name), stored.mapped().size(), rows);
    scaled.factors = decode_values(stored.mapped());
    return true;
  }

  void add(const std::string& name, const ByteTensor& codes, const StoredScales& scales) {
    const auto refuse = [&] {
      fail("{}: tensor {} has codes of [{}] and scales of [{}], which are not FP8, NVFP4 or MXFP4", file_.name,
           excerpt(name), fmt::join(codes.shape, ", "), fmt::join(scales.shape, ", "));
    };
    Sizes shape = codes.shape;
    if (shape.size() < 2 || shape.size() > 3 || shape.back() < 2 || codes.kind == ByteTensor::Kind::e8m0) refuse();
    const bool has_pairs = codes.kind == ByteTensor::Kind::u8;
    if (has_pairs) shape.back() *= 2;
    ScaledTensor scaled{.code_kind = ScaledTensor::Codes::e2m1,
                        .scale_kind = scales.kind,
                        .codes = codes.bytes,
                        .scales = scales.bytes,
                        .matrices = shape.size() == 3 ? shape.front() : 1,
                        .rows = {shape.end()[-2]},
                        .columns = {shape.back()}};
    if (has_pairs) {
      if (!cut_fp4(scaled, shape, scales.shape)) refuse();
      if (scales.kind == ScaledTensor::Scales::e4m3) take_global_scale(name, scaled);
    } else {
      scaled.code_kind = codes.kind == ByteTensor::Kind::e4m3 ? ScaledTensor::Codes::e4m3 : ScaledTensor::Codes::e5m2;
      if (!cut_fp8(scaled, shape.size(), scales.shape)) refuse();
    }
    add_tensor(file_, name, shown(std::move(scaled), std::move(shape)));
  }

  static bool cut_fp4(ScaledTensor& scaled, Sizes shape, const Sizes& of_scales) {
    const bool is_mx = scaled.scale_kind == ScaledTensor::Scales::e8m0;
    scaled.columns.block = block_form(is_mx ? ElementType::mxfp4 : ElementType::nvfp4).group;
    shape.back() /= scaled.columns.block;
    return (is_mx || scaled.scale_kind == ScaledTensor::Scales::e4m3) &&
           scaled.columns.size % scaled.columns.block == 0 && shape == of_scales;
  }

  // Scales may leave out their last dimensions, where those are 1.
  bool cut_fp8(ScaledTensor& scaled, std::size_t rank, Sizes counts) const {
    if (rank == 2 && counts.size() == 4 && counts[1] == 1 && counts[3] == 1)
      counts = {counts[0], counts[2]};  // ModelOpt's.
    if (counts.size() > rank) return false;
    counts.resize(rank, 1);
    if (rank == 2) counts.insert(counts.begin(), 1);
    const auto cut = [](ScaledTensor::Cut& dimension, std::int64_t stated, std::int64_t count) {
      dimension.block = std::min(stated, dimension.size);
      if (dimension.blocks() == count) return true;
      dimension.block = dimension.size / count;
      return dimension.size % count == 0;
    };
    scaled.matrices_share_scales = counts[0] == 1;
    return (counts[0] == 1 || counts[0] == scaled.matrices) && cut(scaled.rows, block_.rows, counts[1]) &&
           cut(scaled.columns, block_.columns, counts[2]);
  }

  // ModelOpt multiplies by it, and compressed-tensors divides.
  void take_global_scale(const std::string& name, ScaledTensor& scaled) {
    if (take_factors(name + "_scale_2", scaled) || take_factors(name + "_weight_scale_2", scaled)) return;
    require(take_factors(name + "_global_scale", scaled), "{}: the NVFP4 tensor {} lacks its global scale", file_.name,
            excerpt(name));
    for (float& factor : scaled.factors) factor = 1 / factor;
  }

  ModelFile& file_;
  ScaleBlock block_;
};

bool is_of_activations(std::string_view name) {
  constexpr auto kEndings = std::to_array<std::string_view>({
      ".input_scale",
      "proj_input_scale",
      ".input_global_scale",
      ".input_scale_ub",
      ".input_zero_point",
      "activation_scale",
      ".qscale_act",
      ".output_scale",
      ".q_scale",
      ".k_scale",
      ".v_scale",
      ".kv_scale",
      ".prob_scale",
      "k_proj.k_bias",
      "v_proj.v_bias",
  });
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

void join_safetensors(ModelFile& file, const ScaleBlock& block) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : file.byte_tensors) {
    if (tensor.bytes.empty()) return;
    names.push_back(name);
  }
  ScaleJoiner joiner(file, block);
  for (const std::string& name : names) joiner.join(name);

  for (const auto& [name, tensor] : file.byte_tensors) {
    const bool is_weight = tensor.kind == ByteTensor::Kind::e4m3 || tensor.kind == ByteTensor::Kind::e5m2;
    if (is_weight && !is_of_activations(name) && !name.ends_with("zero_point"))
      fail("{}: the FP8 tensor {} lacks its scales", file.name, excerpt(name));
  }
  if (std::ranges::any_of(file.tensors, [](const auto& entry) { return entry.second.scaled != nullptr; }))
    std::erase_if(file.tensors, [](const auto& entry) { return is_of_activations(entry.first); });
}

}  // namespace

ScaleBlock read_quantization(const Metadata& config, std::string_view config_name) {
  ScaleBlock block;
  bool is_quantized = false, names_method = false;
  for (const auto& [full_key, value] : config) {
    std::string_view key = full_key;
    if (key.starts_with("text_config.")) key.remove_prefix(key.find('.') + 1);
    require(!key.starts_with("quantization."),
            "{} is of a model that MLX has quantized; Myna reads such quantized weights only from GGUF", config_name);
    if (!key.starts_with("quantization_config.")) continue;
    require_readable(key, value, config_name);
    is_quantized = true;
    names_method |=
        (key.ends_with(".quant_method") || key.ends_with(".quant_algo")) && std::holds_alternative<std::string>(value);
    const auto* sizes = std::get_if<Sizes>(&value);
    if ((key.ends_with(".weight_block_size") || key.ends_with(".weights.block_structure")) && sizes != nullptr) {
      require(sizes->size() == 2 && std::ranges::min(*sizes) > 0, "{}: {} is not two positive sizes", config_name,
              excerpt(key));
      block = {sizes->front(), sizes->back()};
    }
  }
  require(names_method || !is_quantized,
          "{}: quantization_config has no quant_method; Myna reads such quantized weights only from GGUF", config_name);
  return block;
}

void join_scaled_tensors(ModelFile& file, const ScaleBlock& block) {
  if (file.string("format") != "gguf") return join_safetensors(file, block);
  std::vector<std::string> names;
  for (const auto& [name, tensor] : file.tensors) {
    if (tensor.type == ElementType::nvfp4 && name.ends_with(".weight") && !tensor.bytes.empty()) names.push_back(name);
  }
  ScaleJoiner joiner(file, block);
  for (const std::string& name : names) joiner.join_gguf(name, file.tensors.at(name));
}

}  // namespace myna
