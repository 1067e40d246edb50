#include "hub/gguf_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <iterator>

#include "core/ascii.h"
#include "text/lists.h"

namespace myna {
namespace {

constexpr auto kAbsent = std::string_view::npos;
constexpr int kMaxParts = 2000;

// Q4_K_M, then others of its size, then larger ones, and last those that lose much or are not quantized.
constexpr auto kPreferredTags = std::to_array<std::string_view>(
    {"q4_k_m", "q4_k",  "q4_k_s",    "q4_k_l", "q4_k_xl", "q4",     "iq4_xs", "iq4_nl", "q4_0",
     "q4_1",   "mxfp4", "mxfp4_moe", "q5_k_m", "q5_k",    "q5_k_s", "q5",     "q5_0",   "q5_1",
     "q6_k",   "q6",    "q8_0",      "q8",     "q3_k_l",  "q3_k_m", "q3_k",   "q3_k_s", "q3",
     "f16",    "fp16",  "bf16",      "f32",    "fp32",    "q2_k",   "q2",     "tq2_0",  "tq1_0"});

constexpr auto kDraftHeads = std::to_array<std::string_view>({"mtp", "eagle3", "dflash"});

// The tag must be a whole word, so that Q4_K is not in Q4_K_M, nor F16 in BF16.
bool has_tag(std::string_view name, std::string_view tag) {
  for (std::size_t at = name.find(tag); at != kAbsent; at = name.find(tag, at + 1)) {
    const bool starts_word = at == 0 || std::string_view("-._/").find(name[at - 1]) != kAbsent;
    if (starts_word && name.substr(at + tag.size()).find_first_of("-./") == 0) return true;
  }
  return false;
}

// The shortest name is the plain model, beside variants such as UD-Q4_K_M.
std::string shortest(const std::vector<std::string>& names) {
  return names.empty() ? "" : std::ranges::min(names, {}, &std::string::size);
}

std::string shortest_with_tag(std::vector<std::string> models, std::string_view tag) {
  std::erase_if(models, [&](const std::string& model) { return !has_tag(lower_case(model), tag); });
  return shortest(models);
}

// Of a file's name without its folder and extension, in lower case.
std::vector<std::string> words_of(std::string_view path) {
  const std::string name = lower_case(path.substr(path.rfind('/') + 1));
  return split(name.substr(0, name.rfind('.')), '-');
}

// Whether a GGUF file, given in lower case, serves a model instead of being one. A whole model's name may also mention
// a draft head that it includes, or the importance matrix that it was quantized with.
bool is_accessory(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto is_draft_head = [&](std::string_view kind) {
    return name.starts_with(fmt::format("{}-", kind)) || path.starts_with(fmt::format("{}/", kind));
  };
  const bool is_quantized = std::ranges::any_of(kPreferredTags, [&](auto tag) { return has_tag(path, tag); });
  const bool is_matrix = name.starts_with("imatrix") || name.ends_with("imatrix.gguf") ||
                         (name.find("imatrix") != kAbsent && !is_quantized);
  return path.find("mmproj") != kAbsent || is_matrix || std::ranges::any_of(kDraftHeads, is_draft_head);
}

}  // namespace

bool is_quantization_tag(std::string_view text) {
  constexpr auto kFamilies = std::to_array<std::string_view>({"q", "iq", "tq", "f", "fp", "bf", "mxfp", "nvfp"});
  std::string tag = lower_case(text);
  if (tag.starts_with("ud-")) tag.erase(0, 3);
  const std::size_t bits = tag.find_first_of("0123456789");
  return bits != kAbsent && std::ranges::count(kFamilies, tag.substr(0, bits)) > 0 &&
         tag.find_first_of("./") == kAbsent;
}

std::vector<std::string> parts_of(const std::string& file) {
  constexpr std::string_view kShape = "-00001-of-00003.gguf";
  if (file.size() < kShape.size()) return {file};
  const std::string_view prefix = std::string_view(file).substr(0, file.size() - kShape.size());
  const auto number_at = [&](std::size_t offset) {
    int number = 0;
    std::from_chars(&file[prefix.size() + offset], &file[prefix.size() + offset + 5], number);
    return number;
  };
  const int index = number_at(kShape.find("00001")), count = number_at(kShape.find("00003"));
  const auto name_of = [&](int part) { return fmt::format("{}-{:05}-of-{:05}.gguf", prefix, part, count); };
  if (index < 1 || index > count || count > kMaxParts || name_of(index) != file) return {file};
  std::vector<std::string> parts;
  for (int part = 1; part <= count; ++part) parts.push_back(name_of(part));
  return parts;
}

std::vector<std::string> gguf_models_among(std::span<const std::string> files) {
  std::vector<std::string> models;
  for (const std::string& file : files) {
    const std::string name = lower_case(file);
    if (name.ends_with(".gguf") && !is_accessory(name) && parts_of(file).front() == file) models.push_back(file);
  }
  return models;
}

std::string choose_gguf(std::span<const std::string> files, std::string_view tag) {
  const std::vector<std::string> models = gguf_models_among(files);
  const std::string wanted = lower_case(tag);
  if (!wanted.empty()) {
    std::string model = shortest_with_tag(models, wanted);
    if (!model.empty() || wanted.find('_') != kAbsent) return model;
  }
  for (const std::string_view preferred : kPreferredTags) {
    if (!wanted.empty() && !preferred.starts_with(wanted + '_')) continue;
    if (std::string model = shortest_with_tag(models, preferred); !model.empty()) return model;
  }
  return wanted.empty() ? shortest(models) : "";
}

bool is_mtp_head(std::string_view file) {
  const std::string path = lower_case(file);
  return path.ends_with(".gguf") && (path.starts_with("mtp/") || path.substr(path.rfind('/') + 1).starts_with("mtp-"));
}

bool is_named_after(std::string_view head, std::string_view model) {
  const std::vector<std::string> of_model = words_of(model);
  return std::ranges::all_of(words_of(head), [&](const std::string& word) {
    return word == "mtp" || is_quantization_tag(word) || std::ranges::count(of_model, word) > 0;
  });
}

std::string choose_mtp_head(std::span<const std::string> files, std::string_view model) {
  std::vector<std::string> heads;
  std::ranges::copy_if(files, std::back_inserter(heads), is_mtp_head);
  const auto is_alike = [model](const std::string& head) { return is_named_after(head, model); };
  if (std::ranges::any_of(heads, is_alike)) std::erase_if(heads, std::not_fn(is_alike));

  std::vector<std::string> tags = words_of(model);
  std::erase_if(tags, std::not_fn(is_quantization_tag));
  tags.insert(tags.end(), kPreferredTags.begin(), kPreferredTags.end());
  for (const std::string& tag : tags) {
    if (std::string head = shortest_with_tag(heads, tag); !head.empty()) return head;
  }
  return shortest(heads);
}

}  // namespace myna
