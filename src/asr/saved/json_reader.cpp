// OpenAI's verbose_json and diarized_json, with the fields that Myna adds.
#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "asr/edits/rewording.h"
#include "asr/languages.h"
#include "asr/output/pieces.h"
#include "asr/saved/readers.h"
#include "core/error.h"
#include "formats/client_json.h"
#include "formats/excerpt.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMaxValues = 4'000'000;  // About 20 hours of speech, with every word's time and speaker.
constexpr std::size_t kMaxPathBytes = 4096;

// An object of the document. A member that is null counts as missing, and one of the wrong type is an error that gives
// its path.
class Object {
 public:
  Object(const Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  const Json* find(const char* key) const {
    const auto found = json_.find(key);
    return found == json_.end() || found->is_null() ? nullptr : &*found;
  }

  std::string text(const char* key, std::size_t max_bytes = kMaxTranscriptBytes) const {
    const Json* value = typed(key, &Json::is_string, "a text");
    std::string text = value != nullptr ? value->get<std::string>() : "";
    if (text.size() > max_bytes) refuse(key, fmt::format("a text of at most {} bytes", max_bytes));
    return text;
  }

  bool truth(const char* key) const {
    const Json* value = typed(key, &Json::is_boolean, "true or false");
    return value != nullptr && value->get<bool>();
  }

  double number(const char* key, double otherwise, double min, double max) const {
    const Json* value = typed(key, &Json::is_number, "a number");
    const double number = value != nullptr ? value->get<double>() : otherwise;
    return std::clamp(number, min, max);
  }

  float score(const char* key) const {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return static_cast<float>(number(key, 0, -kLargest, kLargest));
  }

  double time(const char* key) const {
    const Json* value = find(key);
    if (value == nullptr || !value->is_number() || *value > kLatestTime) refuse(key, "a time in seconds");
    return std::max(value->get<double>(), 0.0);
  }

  const Json& list(const char* key) const {
    static const Json kNone = Json::array();
    const Json* value = typed(key, &Json::is_array, "a list");
    return value != nullptr ? *value : kNone;
  }

  template <class Visit>
  void for_each(const char* key, const Visit& visit) const {
    std::size_t index = 0;
    for (const Json& item : list(key)) {
      const std::string path = fmt::format("{}{}[{}]", path_, key, index++);
      require(item.is_object(), "{}: expected an object, found {}", path, item.type_name());
      visit(Object(item, path + '.'));
    }
  }

  [[noreturn]] void refuse(const char* key, std::string_view expected) const {
    const Json* value = find(key);
    fail("{}{}: expected {}, found {}", path_, key, expected,
         value == nullptr ? "nothing" : excerpt(value->is_string() ? value->get<std::string>() : value->dump()));
  }

 private:
  const Json* typed(const char* key, bool (Json::*has_type)() const noexcept, std::string_view expected) const {
    const Json* value = find(key);
    if (value != nullptr && !(value->*has_type)()) refuse(key, expected);
    return value;
  }

  const Json& json_;
  std::string path_;
};

// diarized_json has a text in place of the number: a name, or else a capital letter, or a number after Z.
std::pair<std::optional<int>, std::string> speaker_of(const Object& object) {
  std::string name = object.text("speaker_name", kMaxNameBytes);
  const Json* speaker = object.find("speaker");
  if (speaker == nullptr) return {std::nullopt, name};
  const std::string label = speaker->is_string() ? object.text("speaker", kMaxNameBytes) : speaker->dump();
  if (const auto number = rule::Range{1, kMaxSpeakers}.parse(label)) return {*number - 1, name};
  if (!speaker->is_string()) object.refuse("speaker", fmt::format("a name, or a number from 1 to {}", kMaxSpeakers));
  if (label.size() == 1 && label[0] >= 'A' && label[0] <= 'Z') return {label[0] - 'A', name};
  return {std::nullopt, name.empty() ? label : name};
}

// A word without times, as WhisperX leaves a numeral, is left for the text to supply.
std::vector<Word> words_of(const Object& owner) {
  std::vector<Word> words;
  std::size_t bytes = 0;
  owner.for_each("words", [&](const Object& word) {
    if (word.find("start") == nullptr && word.find("end") == nullptr) return;
    if (word.find("word") == nullptr) word.refuse("word", "a text");
    const double score = word.number("score", 1, 0, 1);  // WhisperX's name for the probability.
    words.push_back({.text = word.text("word"),
                     .start = word.time("start"),
                     .end = std::max(word.time("start"), word.time("end")),
                     .probability = static_cast<float>(word.number("probability", score, 0, 1)),
                     .overlapped = word.truth("overlapped")});
    require_short_text(bytes += words.back().text.size());
  });
  return words;
}

std::string text_of(const Object& owner) {
  if (owner.find("text") != nullptr) return owner.text("text");
  if (owner.find("words") == nullptr) owner.refuse("text", "a text");
  std::vector<std::string> words;
  owner.for_each("words", [&](const Object& word) { words.push_back(word.text("word")); });
  const bool have_spaces = std::ranges::any_of(words, [](const std::string& word) { return word.starts_with(' '); });
  std::string text;
  for (std::string& word : words) {
    if (!have_spaces && !word.empty()) part_from_previous(word);
    text += word;
  }
  return text;
}

Mismatch mismatch_of(const Object& segment) {
  const std::string kind = segment.text("mismatch");
  if (kind == "not_said") return Mismatch::not_said;
  if (kind == "not_in_text") return Mismatch::not_in_text;
  if (!kind.empty()) segment.refuse("mismatch", "not_said or not_in_text");
  return Mismatch::none;
}

// Its words are as the file has them, and do not add up to its text yet.
Segment segment_of(const Object& object, const std::string& language) {
  constexpr double kSeekUnitsPerSecond = 100;
  Segment segment{.start = object.time("start"),
                  .end = std::max(object.time("start"), object.time("end")),
                  .words = words_of(object),
                  .language = object.find("language") != nullptr ? object.text("language", kMaxNameBytes) : language,
                  .ends_turn = object.truth("speaker_turn_next"),
                  .starts_paragraph = object.truth("starts_paragraph"),
                  .mismatch = mismatch_of(object),
                  .window_start = object.number("seek", 0, 0, kLatestTime * kSeekUnitsPerSecond) / kSeekUnitsPerSecond,
                  .temperature = object.score("temperature"),
                  .average_log_probability = object.score("avg_logprob"),
                  .compression_ratio = object.score("compression_ratio"),
                  .no_speech_probability = object.score("no_speech_prob")};
  segment.text = text_of(object);
  std::tie(segment.speaker, segment.speaker_name) = speaker_of(object);
  for (const Json& id : object.list("tokens")) {
    if (id.is_number_integer()) segment.tokens.push_back({.id = id.get<int>()});
  }
  return segment;
}

std::vector<Segment> listed_segments(const Object& root, const std::string& language) {
  std::vector<Segment> segments;
  TranscriptBudget budget;
  std::string whole_text;
  root.for_each("segments", [&](const Object& object) {
    Segment segment = segment_of(object, language);
    budget.add(segment);
    whole_text += segment.text;
    if (!trim(segment.text).empty()) segments.push_back(std::move(segment));
  });
  // Unless the segments add up to the whole text, their own spaces cannot be relied on to part them.
  if (trim(whole_text) != root.text("text")) {
    for (Segment& segment : segments) part_from_previous(segment.text);
  }
  if (std::ranges::all_of(segments, [](const Segment& segment) { return segment.words.empty(); })) {
    give_words(segments, words_of(root));
  } else {
    for (Segment& segment : segments) give_words({&segment, 1}, std::exchange(segment.words, {}));
  }
  number_speakers(segments);
  return segments;
}

// Asked for words alone, OpenAI's API gives no segments.
std::vector<Segment> sentences_of(const Object& root, const std::string& language) {
  const std::vector<Word> words = words_of(root);
  Segment whole{.text = text_of(root), .language = language};
  if (words.empty() || trim(whole.text).empty()) return {};
  TranscriptBudget budget;
  budget.add(whole);
  whole.start = words.front().start;
  whole.end = std::max(whole.start, words.back().end);
  part_from_previous(whole.text);
  give_words({&whole, 1}, words);
  return split_into_sentences(whole);
}

// A speaker who was renamed in the segments is renamed in the turns too.
std::vector<SpeakerTurn> turns_of(const Object& root, const std::vector<Segment>& segments) {
  std::map<std::optional<int>, std::string> names;
  for (const Segment& segment : segments) {
    if (!segment.speaker_name.empty()) names.emplace(segment.speaker, segment.speaker_name);
  }
  std::vector<SpeakerTurn> turns;
  root.for_each("turns", [&](const Object& turn) {
    const auto [speaker, name] = speaker_of(turn);
    if (!speaker) turn.refuse("speaker", "a number");
    turns.push_back({turn.time("start"), std::max(turn.time("start"), turn.time("end")), *speaker,
                     names.contains(speaker) ? names.at(speaker) : name});
  });
  return turns;
}

}  // namespace

SavedTranscript read_json_transcript(std::string_view text) {
  const Json document = parse_client_json(text, kMaxValues);
  const Object root(document, "");
  const bool has_segments = root.find("segments") != nullptr;
  require(has_segments || root.find("words") != nullptr || root.find("turns") != nullptr,
          "expected JSON with segments or words, as verbose_json has, found no times");

  SavedTranscript saved{.name = root.text("file", kMaxPathBytes)};
  RecordingSummary& summary = saved.summary;
  const std::string language = root.text("language", kMaxNameBytes);
  summary.language = language_code_of(language).value_or(language);
  summary.translated = root.text("task") == "translate";
  for (const Json& warning : root.list("warnings")) {
    if (warning.is_string()) summary.warnings.push_back(warning);
  }
  saved.segments = has_segments ? listed_segments(root, summary.language) : sentences_of(root, summary.language);
  summary.turns = turns_of(root, saved.segments);
  saved.has_words = root.find("words") != nullptr;
  for (const Segment& segment : saved.segments) {
    saved.has_words |= !segment.words.empty();
    summary.end = std::max(summary.end, segment.end);
  }
  // Some servers write the duration as a text.
  if (const Json* duration = root.find("duration"); duration != nullptr && duration->is_number()) {
    summary.end = root.time("duration");
  }
  return saved;
}

}  // namespace myna
