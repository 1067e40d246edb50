#include "tts/reading/tag.h"

#include "core/ascii.h"
#include "text/utf8.h"
#include "tts/reading/entities.h"
#include "tts/reading/rules.h"

namespace myna::reading {
namespace {

constexpr std::string_view kBlocks =
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 head header hr html li main nav ol p pre section summary table tbody tfoot thead title tr ul";

constexpr std::string_view kInlines =
    "a abbr audio b big br break button cite code del dfn em emphasis font i iframe img input ins kbd label lang mark "
    "phoneme picture prosody q rt ruby s samp say-as script small span speak strike strong style sub sup svg td th "
    "time tt u var video voice w wbr";

std::string with_entities_decoded(const std::string& text) {
  static const Pattern kEntity(R"(&(#?\w+);)");
  std::string decoded;
  std::size_t copied = 0;
  for (auto entity = kEntity.find(text); entity; entity = kEntity.find(text, copied)) {
    const std::optional<char32_t> character = entity_character((*entity)[1]);
    decoded += text.substr(copied, entity->bounds[0] - copied) + (character ? to_utf8(*character) : (*entity)[0]);
    copied = entity->bounds[1];
  }
  return decoded + text.substr(copied);
}

}  // namespace

std::optional<Tag> Tag::parse(std::string_view text) {
  static const Pattern kName(R"(^<(/?)([A-Za-z][\w:-]*+))");
  static const Pattern kAttribute(
      R"re(\G\s+([A-Za-z][\w:.-]*+)(\s*=\s*(?|"([^"]*+)"|'([^']*+)'|([^\s"'>]+?)(?=\s|/?>)))?)re");
  static const Pattern kEnd(R"(\G\s*(/?)>$)");
  const std::optional<Match> start = kName.find(text);
  if (!start) return std::nullopt;
  Tag tag{.name = lower_case((*start)[2]), .opens = !start->has(1), .closes = start->has(1)};
  std::size_t at = start->bounds[1];
  bool has_value = false;
  for (auto attribute = kAttribute.find(text, at); attribute; attribute = kAttribute.find(text, at)) {
    tag.attributes[lower_case((*attribute)[1])] = with_entities_decoded((*attribute)[3]);
    has_value |= attribute->has(2);
    at = attribute->bounds[1];
  }
  const std::optional<Match> end = kEnd.find(text, at);
  if (!end) return std::nullopt;
  tag.closes |= end->has(1);

  const bool is_known = is_block(tag.name) || is_among(tag.name, kInlines) || tag.name.find(':') != std::string::npos;
  // A single letter may be a variable, as in "a <b and c> d".
  const bool is_plausible =
      tag.name.size() > 1 ? is_known || has_value : is_known && (has_value || tag.attributes.empty());
  return is_plausible || tag.closes ? std::optional(tag) : std::nullopt;
}

std::string Tag::attribute(const std::string& key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? "" : found->second;
}

bool is_block(std::string_view name) { return is_among(name, kBlocks); }

}  // namespace myna::reading
