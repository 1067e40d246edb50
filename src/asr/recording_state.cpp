#include "asr/recording_state.h"

#include <algorithm>

#include "asr/languages.h"
#include "asr/recognizer.h"
#include "core/error.h"
#include "text/utf8.h"

namespace myna {
namespace {

void check_ranges(const TranscribeOptions& options) {
  require_in_range(options, kTranscribeFields);
  require_in_range(options.search, kSearchFields);
}

bool knows_only_english(const RecognizerAbilities& abilities) {
  return abilities.languages.size() == 1 && abilities.languages.front() == "en";
}

void check_abilities(const RecognizerAbilities& abilities, const TranscribeOptions& options) {
  require(!options.translate || abilities.translation || knows_only_english(abilities), "this model cannot translate");
  require(trim(options.prompt).empty() || abilities.prompt, "this model takes no prompt");
  require(trim(options.hotwords).empty() || abilities.hotwords, "this model takes no hotwords");
  require(!options.grammar || abilities.grammar, "this model cannot follow a grammar");
  require(!options.speaker_turns || abilities.speaker_turns,
          "this model does not mark speaker turns; that needs a tinydiarize model, such as small.en-tdrz, with 'tdrz' "
          "in its name");
}

// The codes among which the recogniser may choose. None allows all of its languages.
std::vector<std::string> allowed_languages(const RecognizerAbilities& abilities, std::span<const std::string> names) {
  const bool only_english = knows_only_english(abilities);
  std::vector<std::string> codes;
  for (const std::string& name : names) {
    const std::string_view code = language_code_of(name).value_or("");
    require(only_english ? !code.empty() : std::ranges::count(abilities.languages, code) > 0,
            "this model does not know the language '{}'", name);
    codes.emplace_back(code);
  }
  if (!only_english) return codes;
  require(codes.empty() || std::ranges::count(codes, "en") > 0, "this model knows only English, not '{}'",
          names.empty() ? "" : names.front());
  return {"en"};
}

}  // namespace

RecordingState::RecordingState(const RecognizerAbilities& abilities, TranscribeOptions options)
    : options_(std::move(options)), longest_window_(to_samples(abilities.longest_window)) {
  check_ranges(options_);
  check_abilities(abilities, options_);
  options_.languages = allowed_languages(abilities, options_.languages);
  if (options_.languages.size() == 1) set_language(options_.languages.front(), 1);
  if (options_.translate && !abilities.translation) warn("this model knows only English, so it cannot translate");
}

void RecordingState::set_language(std::string code, float probability) {
  language_ = std::move(code);
  language_probability_ = probability;
}

void RecordingState::warn(const std::string& message) {
  if (std::ranges::find(warnings_, message) == warnings_.end()) warnings_.push_back(message);
}

std::vector<std::string> RecordingState::take_warnings() {
  const auto first = static_cast<std::ptrdiff_t>(std::exchange(warnings_taken_, warnings_.size()));
  return {warnings_.begin() + first, warnings_.end()};
}

}  // namespace myna
