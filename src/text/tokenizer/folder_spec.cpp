// Completes a tokenizer.json with what the other files of a Hugging Face folder say.

#include <algorithm>
#include <charconv>
#include <system_error>

#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/json_file.h"
#include "text/tokenizer/spec.h"
#include "text/tokenizer/world_vocabulary.h"
#include "text/utf8.h"

namespace myna {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::size_t kMaxTemplateBytes = 1 << 20;

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

json read_if_present(const fs::path& path) { return is_present(path) ? read_json_file(path) : json::object(); }

// Some models list tokens here that their tokenizer.json lacks.
void add_missing_tokens(const json& tokens_by_id, TokenizerSpec& spec) {
  for (const auto& [number, token] : tokens_by_id.items()) {
    std::size_t id = kMaxTokens;
    std::from_chars(number.data(), number.data() + number.size(), id);
    if (id >= kMaxTokens || (id < spec.pieces.size() && !spec.pieces[id].empty())) continue;
    AddedToken added{
        .spelling = token.at("content"), .id = static_cast<int>(id), .is_control = token.value("special", false)};
    for (const auto [name, member] : kAddedTokenFlags) added.*member = token.value(name, false);
    spec.add(std::move(added));
  }
}

// `token` is a spelling, an object with one as its content, or null.
std::optional<int> id_of_named(const json& token, const TokenizerSpec& spec) {
  if (token.is_null()) return std::nullopt;
  const std::string spelling = token.is_object() ? token.at("content") : token;
  return spec.added_id(spelling);
}

// `ids` is an id, a list of them, or null. Those outside the vocabulary mean "none".
std::vector<int> ids_within(const json& ids, const TokenizerSpec& spec) {
  std::vector<int> valid;
  for (const json& id : ids) {
    if (id.is_number_unsigned() && id < spec.pieces.size()) valid.push_back(id);
  }
  return valid;
}

// add_bos_token and add_eos_token overrule tokenizer.json.
void adjust_layout(const json& adds_bos, const json& adds_eos, TokenizerSpec& spec) {
  std::vector<Slot>& layout = spec.single_layout;
  if (spec.bos && adds_bos.is_boolean()) {
    if (layout.front().id == spec.bos) layout.erase(layout.begin());
    if (adds_bos == true) layout.insert(layout.begin(), {*spec.bos});
  }
  if (spec.eos && adds_eos.is_boolean()) {
    if (layout.back().id == spec.eos) layout.pop_back();
    if (adds_eos == true) layout.push_back({*spec.eos});
  }
}

// `templates` is one template, a list of named ones, or null. Files of their own come first.
void read_templates(const fs::path& folder, const json& templates, TokenizerSpec& spec) {
  for (const json& entry : templates) {
    if (entry.is_string()) {
      spec.chat_template = entry;
    } else if (entry.at("name") == "default") {
      spec.chat_template = entry.at("template");
    } else if (entry.at("name") == "tool_use") {
      spec.tool_template = entry.at("template");
    }
  }
  if (const fs::path file = folder / "chat_template.jinja"; is_present(file)) {
    spec.chat_template = read_text_file(file, kMaxTemplateBytes);
  }
  if (const fs::path file = folder / "additional_chat_templates/tool_use.jinja"; is_present(file)) {
    spec.tool_template = read_text_file(file, kMaxTemplateBytes);
  }
}

void read_configuration(const fs::path& folder, TokenizerSpec& spec) {
  json tokenizer = read_if_present(folder / "tokenizer_config.json");
  json special_tokens = read_if_present(folder / "special_tokens_map.json");
  json generation = read_if_present(folder / "generation_config.json");
  json model = read_if_present(folder / "config.json");
  add_missing_tokens(tokenizer["added_tokens_decoder"], spec);

  const auto find_token = [&](const std::string& name) -> std::optional<int> {
    if (const auto id = id_of_named(tokenizer[name], spec)) return id;
    if (const auto id = id_of_named(special_tokens[name], spec)) return id;
    const std::vector<int> ids = ids_within(model[name + "_id"], spec);
    return ids.empty() ? std::nullopt : std::optional(ids.front());
  };
  spec.bos = find_token("bos_token");
  spec.eos = find_token("eos_token");
  spec.end_tokens = ids_within(generation.value("eos_token_id", model["eos_token_id"]), spec);
  adjust_layout(tokenizer["add_bos_token"], tokenizer["add_eos_token"], spec);
  read_templates(folder, tokenizer["chat_template"], spec);
}

TokenizerSpec spec_from_world_vocabulary(const fs::path& path) {
  constexpr std::size_t kMaxBytes = 16 << 20;  // Too few for more than kMaxTokens lines.
  const std::string text = read_text_file(path, kMaxBytes);
  try {
    return world_spec(parse_world_vocabulary(text));
  } catch (const Error& error) {
    fail("{} is damaged: {}", path.string(), error.what());
  }
}

}  // namespace

TokenizerSpec spec_from_folder(const fs::path& folder) {
  const bool is_world = is_present(folder / kWorldVocabularyFile);
  require(is_world || is_present(folder / "tokenizer.json"), "{} has no tokenizer.json", folder.string());
  TokenizerSpec spec = is_world ? spec_from_world_vocabulary(folder / kWorldVocabularyFile)
                                : spec_from_tokenizer_json(folder / "tokenizer.json");
  try {
    if (is_world) {
      // RWKV's configurations name special tokens that the models were not trained with.
      read_templates(folder, read_if_present(folder / "tokenizer_config.json")["chat_template"], spec);
    } else {
      read_configuration(folder, spec);
    }
  } catch (const json::exception& error) {
    fail("{}: the tokenizer's configuration is damaged: {}", folder.string(), excerpt(error.what()));
  }
  return spec;
}

}  // namespace myna
