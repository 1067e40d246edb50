#include "tts/reading/markup_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/excerpt.h"
#include "text/superscripts.h"
#include "text/utf8.h"
#include "tts/reading/inline_phonemes.h"
#include "tts/reading/rules.h"
#include "tts/reading/say_as.h"

namespace myna::reading {
namespace {

constexpr std::size_t kLongestContent = 500;  // In characters, of an element or of what is said in its place.
constexpr double kSentenceSeconds = 0.2;

std::optional<double> seconds_of_break(const Tag& tag, Reader& reader) {
  static const Glossary kStrengths("x-weak=50ms|weak=150ms|medium=400ms|=400ms|strong=700ms|x-strong=1.2s");
  static const Pattern kTime(R"(^\s*([0-9]{0,9})(?:\.([0-9]{1,9}))?(?<=\d)\s*(m?)s\s*$)");
  std::string time = tag.attribute("time");
  if (time.empty() && tag.attribute("strength") == "none") return std::nullopt;
  if (time.empty()) time = kStrengths.find(tag.attribute("strength")).value_or(tag.attribute("strength"));
  const std::optional<Match> parts = kTime.find(time);
  if (!parts) {
    reader.warn(fmt::format(R"(expected a break such as time="500ms" or strength="weak", found {})", excerpt(time)));
    return seconds_of_break({}, reader);
  }
  const double fraction = static_cast<double>(parts->integer(2)) / std::pow(10, (*parts)[2].size());
  return (static_cast<double>(parts->integer(1)) + fraction) / (parts->has(3) ? 1000 : 1);
}

// A raised number is a power after a short term, and otherwise a footnote's mark, as the rules decide for "10⁶" too.
std::string superscript(const std::string& text) {
  return text.starts_with('[') ? "" : text == "n" ? "ⁿ" : raised(text).value_or(text);
}

std::string said_for(const Tag& tag, const std::string& content, Reader& reader) {
  if (tag.name == "sup") return superscript(content);
  if (tag.name == "rt") return "";  // It spells the Japanese before it a second time.
  if (tag.name == "sub") return tag.attribute("alias");
  if (tag.name == "phoneme") {
    const bool is_ipa = is_among(tag.attribute("alphabet"), "ipa IPA") || tag.attribute("alphabet").empty();
    if (is_ipa && !inline_phonemes(tag.attribute("ph")).empty()) return reader.phonemes(content, tag.attribute("ph"));
    reader.warn("a phoneme tag needs IPA in its attribute ph, so its word is read as it is written");
    return content;
  }
  const std::string kind = tag.attribute("interpret-as");
  const auto words = say_as(reader.language(), kind, tag.attribute("format"), std::string(trim(content)));
  if (!words) reader.warn(fmt::format("say-as cannot interpret as {}, so its text is read as usual", excerpt(kind)));
  return words.value_or(content);
}

bool is_read_whole(const Tag& tag) {
  const bool is_modest = std::ranges::all_of(
      tag.attributes, [](const auto& attribute) { return count_characters(attribute.second) <= kLongestContent; });
  return is_modest &&
         (is_among(tag.name, "say-as phoneme sup rt") || (tag.name == "sub" && tag.attributes.contains("alias")));
}

}  // namespace

std::vector<Fragment> MarkupFilter::add(char32_t character, Reader& reader) {
  std::vector<Token> tokens;
  scanner_.add(character, tokens);
  return interpret(std::move(tokens), reader);
}

std::vector<Fragment> MarkupFilter::finish(Reader& reader) {
  std::vector<Token> tokens;
  scanner_.finish(tokens);
  if (!scanner_.awaited_end().empty())
    reader.warn(fmt::format("the end of the text is left out, since no {} closes it", scanner_.awaited_end()));
  std::vector<Fragment> fragments = interpret(std::move(tokens), reader);
  if (element_) fragments.push_back(std::exchange(content_, {}));
  return fragments;
}

std::vector<Fragment> MarkupFilter::interpret(std::vector<Token> tokens, Reader& reader) {
  std::vector<Fragment> fragments;
  for (Token& token : tokens) {
    const Tag tag = token.tag.value_or(Tag{});
    if (!element_ && tag.opens && is_read_whole(tag)) element_ = tag;
    if (element_) {
      content_.source += token.source;
      content_.text += token.text;
      content_.shown += token.text;
      if (tag.closes && tag.name == element_->name) {
        fragments.push_back(close_element(reader));
      } else if (content_.text.size() > kLongestContent) {  // It was never closed, and is read as it is written.
        element_.reset();
        fragments.push_back(std::exchange(content_, {}));
      }
      continue;
    }
    Fragment& fragment = fragments.emplace_back(Fragment{std::move(token.source), std::move(token.text)});
    is_ssml_ |= tag.name == "speak";
    if (is_block(tag.name)) fragment.text = U"\n\n";
    if (tag.name == "br") fragment.text = U"\n";
    if ((tag.name == "td" || tag.name == "th") && tag.closes) fragment.text = U" | ";
    fragment.shown = tag.name == "break" ? U" " : fragment.text;
    if (tag.name == "s" && is_ssml_ && tag.closes) fragment.break_seconds = kSentenceSeconds;
    if (tag.name == "break" && tag.opens) fragment.break_seconds = seconds_of_break(tag, reader);
    if (is_ssml_ && tag.opens && is_among(tag.name, "prosody emphasis voice lang audio"))
      reader.warn(fmt::format("SSML's <{}> has no effect, but its text is read", tag.name));
  }
  return fragments;
}

Fragment MarkupFilter::close_element(Reader& reader) {
  Fragment fragment = std::exchange(content_, {});
  fragment.text = code_points(said_for(*std::exchange(element_, std::nullopt), to_utf8(fragment.text), reader));
  return fragment;
}

}  // namespace myna::reading
