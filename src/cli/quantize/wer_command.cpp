#include <algorithm>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "asr/languages.h"
#include "asr/output/fields.h"
#include "cli/batch.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "quantize/clip_manifest.h"
#include "quantize/error_tally.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  fs::path manifest;
  bool shows_clips = false;
  bool json = false;
  ModelSpec model{.role = ModelRole::transcription};
  TranscriptionRequest request;
};

void print_json(const nlohmann::ordered_json& line) {
  print_result(line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

class Scores {
 public:
  Scores(const Arguments& arguments, std::size_t clips) : arguments_(arguments), clips_(clips) {}

  void add(const Clip& clip, const std::string& heard) {
    const WordErrors errors = count_word_errors(clip.transcript, heard);
    all_.add(errors);
    by_language_[clip.language].add(errors);
    if (arguments_.shows_clips) print_clip(clip, heard, errors);
    show_progress("Scoring", static_cast<double>(all_.clips()) / static_cast<double>(clips_),
                  fmt::format("{:.1f}% so far", 100 * all_.sum().rate()));
  }

  void print() const {
    if (all_.clips() == 0) return;
    if (!arguments_.json) print_result("language   clips    words    wrong  missing    extra  error rate\n");
    if (by_language_.size() > 1) {
      for (const auto& [language, tally] : by_language_) print_row(language.empty() ? "unstated" : language, tally);
    }
    print_row("all", all_);
  }

 private:
  void print_clip(const Clip& clip, const std::string& heard, const WordErrors& errors) const {
    if (arguments_.json) {
      return print_json(
          {{"file", clip.audio.string()}, {"words", errors.words}, {"errors", errors.errors()}, {"heard", heard}});
    }
    print_result(fmt::format("{}\t{}/{}\t{}\n", one_line(clip.audio.string()), errors.errors(), errors.words, heard));
  }

  void print_row(const std::string& language, const ErrorTally& tally) const {
    const WordErrors& sum = tally.sum();
    if (arguments_.json) {
      return print_json({{"language", language},
                         {"clips", tally.clips()},
                         {"words", sum.words},
                         {"substitutions", sum.substitutions},
                         {"deletions", sum.deletions},
                         {"insertions", sum.insertions},
                         {"rate", sum.rate()},
                         {"standard_error", tally.standard_error()}});
    }
    const std::string spread = tally.clips() > 1 ? fmt::format(" ± {:.2f}", 100 * tally.standard_error()) : "";
    print_result(fmt::format("{:<9} {:>6} {:>8} {:>8} {:>8} {:>8}  {:.2f}%{}\n", one_line(language), tally.clips(),
                             sum.words, sum.substitutions, sum.deletions, sum.insertions, 100 * sum.rate(), spread));
  }

  const Arguments& arguments_;
  std::size_t clips_;
  ErrorTally all_;
  std::map<std::string, ErrorTally> by_language_;
};

class ClipSink : public Sink {
 public:
  ClipSink(const Clip& clip, Scores& scores) : clip_(clip), scores_(scores) {}

  void add(const Segment& segment) override { heard_ += segment.text; }
  void finish(RecordingSummary /*summary*/) override { scores_.add(clip_, trimmed_line(heard_)); }

 private:
  const Clip& clip_;
  Scores& scores_;
  std::string heard_;
};

// Before any is scored, so that a late clip does not waste the work. "EN", "en-US" and "English" all become "en".
void settle_languages(const Arguments& arguments, std::vector<Clip>& clips) {
  for (Clip& clip : clips) {
    if (const std::optional<std::string_view> code = language_code_of(clip.language)) {
      clip.language = *code;
    } else if (!clip.language.empty() && arguments.request.options.languages.empty()) {
      fail("{}: Whisper does not know the language {}; correct it, or give --language", arguments.manifest.string(),
           excerpt(clip.language));
    }
  }
}

// A batch has one set of options, so there is one for each language.
int score_clips(const Arguments& arguments) {
  std::vector<Clip> clips = read_clip_manifest(arguments.manifest);
  settle_languages(arguments, clips);
  std::map<std::string, std::vector<Clip>> by_language;
  for (const Clip& clip : clips) by_language[clip.language].push_back(clip);

  const auto model = load_as<LoadedRecognizer>(arguments.model, load_context());
  Scores scores(arguments, clips.size());
  bool succeeded = true;
  for (const auto& group : by_language) {
    TranscriptionRequest request = arguments.request;
    if (request.options.languages.empty() && !group.first.empty()) request.options.languages = {group.first};
    std::vector<fs::path> inputs;
    inputs.reserve(group.second.size());
    for (const Clip& clip : group.second) inputs.push_back(fs::absolute(clip.audio));  // So that none is "-".
    succeeded &= Batch(std::move(inputs), request.audio).run(model, request, [&](std::size_t index) {
      return std::make_unique<ClipSink>(group.second[index], scores);
    });
  }
  scores.print();
  return succeeded ? kSuccess : kFailure;
}

}  // namespace

Command wer_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "wer",
      .summary = "Measure a transcription model's word error rate",
      .examples = "Example:\n  myna wer clips.tsv -m ggml-base-q5_0.bin --clips",
      .operands = Operands{.name = "MANIFEST",
                           .help = "Files and their transcripts, as TSV, CSV or JSON lines",
                           .required = true,
                           .set = name_into(arguments->manifest)},
      .groups = {transcription_model_flags(arguments->model),
                 {"Output",
                  {{"--clips", "", "Also print each clip's errors and what was heard", turn_on(arguments->shows_clips)},
                   {"--json", "", "Print lines of JSON", turn_on(arguments->json)}}},
                 {"Transcription", transcribe_options(arguments->request.options)}},
      .run = [arguments] { return score_clips(*arguments); }};
}

}  // namespace myna::cli
