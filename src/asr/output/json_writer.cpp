// OpenAI's verbose_json, and the JSON lines of live captions.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/languages.h"
#include "asr/output/fields.h"
#include "asr/output/writers.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSeekUnitsPerSecond = 100;  // Whisper gives a window's place in spectrogram frames.

void add_speaker(Json& object, std::optional<int> speaker, std::string_view name) {
  if (speaker) object["speaker"] = speaker_number(*speaker);
  if (!name.empty()) object["speaker_name"] = valid_utf8(name);
}

Json words_json(const Segment& segment, bool spaced = false) {
  Json words = Json::array();
  for (const Word& word : segment.words) {
    Json json{{"word", spaced ? one_line(word.text) : trimmed_line(word.text)},
              {"start", rounded_time(word.start)},
              {"end", rounded_time(word.end)},
              {"probability", rounded_score(word.probability)}};
    add_speaker(json, segment.speaker, segment.speaker_name);
    if (word.overlapped) json["overlapped"] = true;
    words.push_back(std::move(json));
  }
  return words;
}

Json turns_json(std::span<const SpeakerTurn> turns) {
  Json list = Json::array();
  for (const SpeakerTurn& turn : turns) {
    list.push_back({{"start", rounded_time(turn.start)}, {"end", rounded_time(turn.end)}});
    add_speaker(list.back(), turn.speaker, turn.speaker_name);
  }
  return list;
}

Json segment_json(const Segment& segment, int id) {
  std::vector<int> tokens;
  tokens.reserve(segment.tokens.size());
  for (const TimedToken& token : segment.tokens) tokens.push_back(token.id);
  Json json{{"id", id},
            {"seek", std::llround(segment.window_start * kSeekUnitsPerSecond)},
            {"start", rounded_time(segment.start)},
            {"end", rounded_time(segment.end)},
            {"text", valid_utf8(segment.text)},
            {"tokens", tokens},
            {"temperature", rounded_score(segment.temperature)},
            {"avg_logprob", rounded_score(segment.average_log_probability)},
            {"compression_ratio", rounded_score(segment.compression_ratio)},
            {"no_speech_prob", rounded_score(segment.no_speech_probability)},
            {"language", segment.language}};
  add_speaker(json, segment.speaker, segment.speaker_name);
  if (segment.ends_turn) json["speaker_turn_next"] = true;
  if (segment.starts_paragraph) json["starts_paragraph"] = true;
  if (segment.mismatch != Mismatch::none) {
    json["mismatch"] = segment.mismatch == Mismatch::not_said ? "not_said" : "not_in_text";
  }
  return json;
}

void append_item(std::string& list, const Json& item) { list.append(list.empty() ? "" : ",").append(item.dump()); }

// Keeps the lists as text, which takes a tenth of the memory of a tree.
class JsonWriter : public TranscriptWriter {
 public:
  explicit JsonWriter(OutputOptions options) : options_(std::move(options)) {}

  void add(const Segment& segment) override {
    Json json = segment_json(segment, count_++);
    if (options_.words) {
      json["words"] = words_json(segment, options_.spaced_words);
      for (const Json& word : json["words"]) append_item(words_, word);
    }
    append_item(segments_, json);
    whole_text_ += valid_utf8(segment.text);
  }

  void finish(const RecordingSummary& summary) override {
    const std::string language = summary.translated ? "en" : summary.language;
    Json head;
    if (!options_.name.empty()) head["file"] = valid_utf8(options_.name);
    head["task"] = summary.translated ? "translate" : "transcribe";
    head["language"] = language.empty() ? "" : language_name(language);
    head["duration"] = rounded_time(summary.end);
    head["text"] = trim(whole_text_);
    for (const std::string& line : summary.warnings) head["warnings"].push_back(valid_utf8(line));

    std::string object = head.dump();
    object.pop_back();  // The closing brace.
    write(fmt::format(R"({},"segments":[{}])", object, segments_));
    if (options_.words) write(fmt::format(R"(,"words":[{}])", words_));
    if (!summary.turns.empty()) write(fmt::format(R"(,"turns":{})", turns_json(summary.turns).dump()));
    write("}\n");
  }

 private:
  OutputOptions options_;
  int count_ = 0;
  std::string whole_text_, segments_, words_;
};

}  // namespace

std::unique_ptr<TranscriptWriter> make_json_writer(const OutputOptions& options) {
  return std::make_unique<JsonWriter>(options);
}

std::string turns_as_json(std::span<const SpeakerTurn> turns, std::string_view name, double duration) {
  Json json;
  if (!name.empty()) json["file"] = valid_utf8(name);
  json["duration"] = rounded_time(duration);
  json["turns"] = turns_json(turns);
  return json.dump() + '\n';
}

std::string committed_json_line(const Segment& segment) {
  Json json{{"type", "committed"},
            {"text", trimmed_line(segment.text)},
            {"start", rounded_time(segment.start)},
            {"end", rounded_time(segment.end)},
            {"language", segment.language}};
  add_speaker(json, segment.speaker, segment.speaker_name);
  if (!segment.words.empty()) json["words"] = words_json(segment);
  return json.dump() + '\n';
}

std::string tentative_json_line(std::string_view text) {
  return Json{{"type", "tentative"}, {"text", trimmed_line(text)}}.dump() + '\n';
}

}  // namespace myna
