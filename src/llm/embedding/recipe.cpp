#include "llm/embedding/recipe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/error.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

std::optional<ModelSettings> settings_if_there(const fs::path& file) {
  return fs::exists(file) ? std::optional(ModelSettings(file)) : std::nullopt;
}

// By llama.cpp's numbers: unspecified, mean, first, last, and a reranker's.
constexpr std::array kGgufPoolings{Pooling::mean, Pooling::mean, Pooling::first, Pooling::last, Pooling::first};
constexpr SettingKey kPooling{.gguf = "pooling_type"};

// GGUF has no keys for the rest, so these are Myna's own.
constexpr SettingKey kNormalize{.gguf = "myna.normalize"};
constexpr SettingKey kLongestText{.gguf = "myna.max_tokens"};

EmbeddingRecipe read_gguf_recipe(const ModelSettings& settings) {
  return {.pooling = kGgufPoolings.at(settings.count_or_zero(kPooling, kGgufPoolings.size() - 1)),
          .normalize = settings.flag(kNormalize, true),  // As llama.cpp does, unless asked not to.
          .max_tokens = settings.count(kLongestText, ModelSettings::kMaxCount)};
}

Pooling read_pooling(const ModelSettings& settings) {
  for (const std::string_view other :
       {"pooling_mode_max_tokens", "pooling_mode_mean_sqrt_len_tokens", "pooling_mode_weightedmean_tokens"}) {
    settings.require_default({other}, 0);
  }
  const std::string mode = settings.text({"pooling_mode"}, "");  // Newer versions name it, and older ones have flags.
  std::vector<Pooling> chosen;
  if (mode == "mean" || settings.flag({"pooling_mode_mean_tokens"})) chosen.push_back(Pooling::mean);
  if (mode == "cls" || settings.flag({"pooling_mode_cls_token"})) chosen.push_back(Pooling::first);
  if (mode == "lasttoken" || settings.flag({"pooling_mode_lasttoken"})) chosen.push_back(Pooling::last);
  require(chosen.size() == 1, "{}: expected exactly one of the poolings mean, cls and lasttoken", settings.file());
  return chosen.front();
}

void read_modules(const fs::path& folder, const ModelSettings& modules, EmbeddingRecipe& recipe) {
  for (int index = 0; modules.has_any_under(std::to_string(index)); ++index) {
    const std::string type_key = fmt::format("{}.type", index);
    const std::string path_key = fmt::format("{}.path", index);
    const std::string type = modules.text({type_key});
    if (type.ends_with(".Pooling")) {
      const fs::path path = modules.text({path_key});
      if (path != path.filename() || path == "..") modules.refuse({path_key}, "a folder beside this file");
      recipe.pooling = read_pooling(ModelSettings(folder / path / "config.json"));
    } else if (type.ends_with(".Normalize")) {
      recipe.normalize = true;
    } else if (!type.ends_with(".Transformer") && !type.ends_with(".LogitScore")) {
      modules.refuse({type_key}, "Transformer, Pooling or Normalize");
    }
  }
}

}  // namespace

EmbeddingRecipe EmbeddingRecipe::read(const Checkpoint& checkpoint, const Tokenizer& tokenizer) {
  if (checkpoint.is_gguf()) return read_gguf_recipe(checkpoint.settings);

  EmbeddingRecipe recipe;
  const fs::path& folder = checkpoint.folder;
  const auto modules = settings_if_there(folder / "modules.json");
  if (modules) read_modules(folder, *modules, recipe);
  if (const auto settings = settings_if_there(folder / "tokenizer_config.json")) {
    const double limit = settings->positive({"model_max_length"}, recipe.max_tokens);  // 1e30 stands for none.
    recipe.max_tokens = static_cast<int>(std::min<double>(limit, recipe.max_tokens));
  }
  if (const auto settings = settings_if_there(folder / "sentence_bert_config.json")) {
    recipe.max_tokens = settings->count({"max_seq_length"}, recipe.max_tokens);
    if (tokenizer.encode("A") != tokenizer.encode("a")) settings->require_default({"do_lower_case"}, 0);
  }
  // The default prompt of a reranker that answers yes or no is the instruction in its question.
  const bool is_asked = modules && modules->text({"1.type"}, "").ends_with(".LogitScore");
  if (const auto settings = settings_if_there(folder / "config_sentence_transformers.json"); settings && !is_asked)
    settings->require_default({"default_prompt_name"});
  return recipe;
}

bool EmbeddingRecipe::names_pooling(const Checkpoint& checkpoint) {
  if (checkpoint.is_gguf()) return checkpoint.settings.count_or_zero(kPooling) > 0;
  const auto modules = settings_if_there(checkpoint.folder / "modules.json");
  return modules && modules->text({"1.type"}, "").ends_with(".Pooling");
}

GgufMetadata EmbeddingRecipe::gguf_keys(std::string_view architecture, bool is_reranker) const {
  const auto* own =
      is_reranker ? &kGgufPoolings.back() : std::find(kGgufPoolings.begin() + 1, kGgufPoolings.end(), pooling);
  const auto name = [&](SettingKey key) { return fmt::format("{}.{}", architecture, key.gguf); };
  return {{name(kPooling), GgufValue::count(own - kGgufPoolings.data())},
          {name(kNormalize), GgufValue::flag(normalize)},
          {name(kLongestText), GgufValue::count(max_tokens)}};
}

std::vector<float> EmbeddingRecipe::pool(std::span<const float> hidden, int width) const {
  if (pooling == Pooling::none) return {hidden.begin(), hidden.end()};
  if (pooling == Pooling::first) hidden = hidden.first(width);
  if (pooling == Pooling::last) hidden = hidden.last(width);
  std::vector<float> sum(width);
  for (std::size_t row = 0; row < hidden.size(); row += width)
    std::ranges::transform(sum, hidden.subspan(row, width), sum.begin(), std::plus());

  const float length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0F));
  const std::size_t rows = hidden.size() / width;
  const float divisor = normalize ? std::max(length, 1e-12F) : static_cast<float>(rows);
  for (float& value : sum) value /= divisor;
  return sum;
}

}  // namespace myna
