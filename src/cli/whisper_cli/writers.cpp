#include "cli/whisper_cli/writers.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "asr/output/fields.h"
#include "asr/whisper/model.h"
#include "cli/whisper_cli/segments.h"
#include "runtime/loaded_models.h"
#include "text/utf8.h"

namespace myna::cli::whisper_cli {
namespace {

using Json = nlohmann::ordered_json;

// whisper.cpp counts time in hundredths of a second.
std::int64_t ticks(double seconds) { return std::llround(seconds * 100); }
double on_tick(double seconds) { return static_cast<double>(ticks(seconds)) / 100; }

std::string time_range(const Segment& segment, char decimal_mark) {
  return clock_time(on_tick(segment.start), decimal_mark) + " --> " + clock_time(on_tick(segment.end), decimal_mark);
}

std::string speaker_id(const Segment& segment) { return segment.speaker ? std::to_string(*segment.speaker) : "?"; }

// With its leading space, and with --diarize its speaker.
std::string labelled_text(const Segment& segment, const Arguments& arguments) {
  return (arguments.diarize ? fmt::format("(speaker {})", speaker_id(segment)) : "") + one_line(segment.text);
}

std::string console_entry(const Segment& segment, int number, const Arguments& arguments) {
  return fmt::format("{}{}{}{}{}", number == 1 ? "\n" : "",
                     arguments.no_timestamps ? "" : fmt::format("[{}]  ", time_range(segment, '.')),
                     labelled_text(segment, arguments), segment.ends_turn ? kTurnMark : "",
                     arguments.no_timestamps && !arguments.diarize ? "" : "\n");
}

std::string txt_entry(const Segment& segment, int /*number*/, const Arguments& arguments) {
  return trimmed_line(labelled_text(segment, arguments)) + '\n';
}

std::string vtt_entry(const Segment& segment, int /*number*/, const Arguments& arguments) {
  const std::string voice = arguments.diarize ? fmt::format("<v Speaker{}>", speaker_id(segment)) : "";
  return fmt::format("{}\n{}{}\n\n", time_range(segment, '.'), voice, vtt_text(one_line(segment.text)));
}

std::string srt_entry(const Segment& segment, int number, const Arguments& arguments) {
  return fmt::format("{}\n{}\n{}\n\n", arguments.first_number + number, time_range(segment, ','),
                     srt_text(labelled_text(segment, arguments)));
}

std::string csv_entry(const Segment& segment, int /*number*/, const Arguments& arguments) {
  return fmt::format("{},{},{}{}\n", 10 * ticks(segment.start), 10 * ticks(segment.end),
                     arguments.diarize ? speaker_id(segment) + ',' : "", csv_cell(one_line(segment.text)));
}

std::string lrc_entry(const Segment& segment, int /*number*/, const Arguments& arguments) {
  return fmt::format("[{}]{}\n", lyrics_time(on_tick(segment.start)), lrc_text(labelled_text(segment, arguments)));
}

class EntryWriter : public TranscriptWriter {
 public:
  using MakeEntry = std::string (*)(const Segment& segment, int number, const Arguments& arguments);

  EntryWriter(const Arguments& arguments, std::string header, MakeEntry entry) : arguments_(&arguments), entry_(entry) {
    write(std::move(header));
  }

  void add(const Segment& segment) override { write(entry_(segment, ++count_, *arguments_)); }

 private:
  const Arguments* arguments_;
  MakeEntry entry_;
  int count_ = 0;
};

Json times_json(double start, double end) {
  return {{"timestamps", {{"from", clock_time(on_tick(start), ',')}, {"to", clock_time(on_tick(end), ',')}}},
          {"offsets", {{"from", 10 * ticks(start)}, {"to", 10 * ticks(end)}}}};
}

// Scripts leave out the tokens whose text starts with "[_".
std::string token_text(const TimedToken& token, const Recognizer& model) {
  const auto* whisper = dynamic_cast<const Whisper*>(&model);
  if (!token.special || whisper == nullptr) return token.bytes;
  const WhisperConfig& config = whisper->config;
  const int timestamp = token.id - (config.vocabulary_size - config.audio_context - 1);  // They end the vocabulary.
  if (timestamp >= 0) return timestamp == 0 ? "[_BEG_]" : fmt::format("[_TT_{}]", timestamp);
  return token.bytes == "<|endoftext|>" ? "[_EOT_]" : "[_SOLM_]";
}

Json model_json(const Recognizer& model) {
  const auto* whisper = dynamic_cast<const Whisper*>(&model);
  if (whisper == nullptr) return {{"type", "unknown"}, {"multilingual", model.abilities().languages.size() > 1}};
  const WhisperConfig& config = whisper->config;
  const std::map<int, std::string> sizes{{4, "tiny"}, {6, "base"}, {12, "small"}, {24, "medium"}, {32, "large"}};
  const auto stack = [&](int context, int layers) {
    return Json{{"ctx", context}, {"state", config.width}, {"head", config.heads}, {"layer", layers}};
  };
  constexpr int kF16Type = 1, kQ8Type = 7;  // ggml's numbers.
  return {{"type", sizes.contains(config.encoder_layers) ? sizes.at(config.encoder_layers) : "unknown"},
          {"multilingual", config.multilingual()},
          {"vocab", config.vocabulary_size},
          {"audio", stack(config.audio_context, config.encoder_layers)},
          {"text", stack(config.text_context, config.decoder_layers)},
          {"mels", config.mel_bands},
          {"ftype", whisper->precision == Precision::int8 ? kQ8Type : kF16Type}};
}

class JsonWriter : public TranscriptWriter {
 public:
  JsonWriter(const Arguments& arguments, const LoadedRecognizer& loaded) : arguments_(&arguments), loaded_(&loaded) {}

  void add(const Segment& segment) override {
    Json json = times_json(segment.start, segment.end);
    json["text"] = valid_utf8(segment.text);
    if (arguments_->full_json) {
      for (const TimedToken& token : whole_characters(segment.tokens)) json["tokens"].push_back(token_json(token));
    }
    if (arguments_->diarize) json["speaker"] = speaker_id(segment);
    if (arguments_->request.speakers.by() == Speakers::By::turns) json["speaker_turn_next"] = segment.ends_turn;

    // Kept as text, which takes far less memory than a tree.
    if (!segments_.empty()) segments_ += ',';
    for (const char c : '\n' + json.dump(1, '\t')) segments_.append(1, c).append(c == '\n' ? "\t\t" : "");
  }

  void finish(const RecordingSummary& summary) override {
    const Json head{{"systeminfo", fmt::format("Myna {} : {}", MYNA_VERSION, loaded_->ops->name())},
                    {"model", model_json(*loaded_->model)},
                    {"params",
                     {{"model", valid_utf8(arguments_->model.name)},
                      {"language", arguments_->language},
                      {"translate", summary.translated}}},
                    {"result", {{"language", summary.language.empty() ? "en" : summary.language}}}};
    const std::string object = head.dump(1, '\t');
    write(fmt::format("{},\n\t\"transcription\": [{}\n\t]\n}}\n", object.substr(0, object.rfind('\n')), segments_));
  }

 private:
  Json token_json(const TimedToken& token) const {
    Json json{{"text", token_text(token, *loaded_->model)}};
    json.update(times_json(token.start, token.end));
    json["id"] = token.id;
    json["p"] = std::round(token.probability * 1e6) / 1e6;
    json["t_dtw"] = arguments_->dtw && !token.special ? ticks(token.start) : -1;
    return json;
  }

  const Arguments* arguments_;
  const LoadedRecognizer* loaded_;
  std::string segments_;
};

}  // namespace

std::string_view extension(Format format) {
  return std::array{"txt", "vtt", "srt", "csv", "json", "lrc"}.at(static_cast<std::size_t>(format));
}

std::unique_ptr<TranscriptWriter> make_console_writer(const Arguments& arguments) {
  return std::make_unique<EntryWriter>(arguments, "", console_entry);
}

std::unique_ptr<TranscriptWriter> make_file_writer(Format format, const Arguments& arguments,
                                                   const LoadedRecognizer& loaded) {
  const std::string columns = arguments.diarize ? "start,end,speaker,text\n" : "start,end,text\n";
  switch (format) {
    case Format::txt: return std::make_unique<EntryWriter>(arguments, "", txt_entry);
    case Format::vtt: return std::make_unique<EntryWriter>(arguments, "WEBVTT\n\n", vtt_entry);
    case Format::srt: return std::make_unique<EntryWriter>(arguments, "", srt_entry);
    case Format::csv: return std::make_unique<EntryWriter>(arguments, columns, csv_entry);
    case Format::lrc: return std::make_unique<EntryWriter>(arguments, "[by:whisper.cpp]\n", lrc_entry);
    case Format::json: break;
  }
  return std::make_unique<JsonWriter>(arguments, loaded);
}

}  // namespace myna::cli::whisper_cli
