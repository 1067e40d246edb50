#include <exception>
#include <optional>
#include <system_error>

#include "asr/output/fields.h"
#include "cli/batch.h"
#include "cli/commands.h"
#include "cli/destinations.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "cli/whisper_cli/segments.h"
#include "cli/whisper_cli/writers.h"
#include "ops/gpus.h"
#include "runtime/loaded_models.h"
#include "text/grammar/grammar.h"
#include "text/utf8.h"

namespace myna::cli::whisper_cli {
namespace {

namespace fs = std::filesystem;

// whisper.cpp's exit statuses.
constexpr int kBadModel = 3;
constexpr int kBadGrammar = 4;

bool is_there(const fs::path& path) {
  std::error_code error;  // The text of a grammar can be too long for a name.
  return fs::exists(path, error);
}

fs::path output_path(const std::string& stem, Format format) {
  return stem == "-" ? stem : fmt::format("{}.{}", stem, extension(format));
}

// The messages on standard error are those that scripts search whisper.cpp's for.
class FileSink : public Sink {
 public:
  FileSink(const Arguments& arguments, const LoadedRecognizer& loaded, std::string stem)
      : arguments_(&arguments), stem_(std::move(stem)) {
    if (stem_ != "-") outputs_.emplace_back(make_console_writer(arguments), "-");
    for (const Format format : arguments.formats) {
      if (stem_ == "-" && !outputs_.empty()) {
        print_warning(fmt::format("standard output takes one format, so {} is left out", extension(format)));
      } else {
        outputs_.emplace_back(make_file_writer(format, arguments, loaded), output_path(stem_, format));
      }
    }
    // whisper.cpp prints nothing for standard input with no format, which no script can want.
    if (outputs_.empty()) outputs_.emplace_back(make_console_writer(arguments), "-");
  }

  void hear(const Channels& stretch) override { levels_.hear(stretch); }
  bool wants_only_language() const override { return arguments_->language_only; }

  void progress(double /*seconds_done*/, std::optional<double> fraction) override {
    const int percent = static_cast<int>(100 * std::min(fraction.value_or(0), 1.0));
    if (!arguments_->print_progress || percent / 5 == percent_shown_ / 5 || percent < percent_shown_) return;
    print_note(fmt::format("whisper_print_progress_callback: progress = {:3}%\n", percent));
    percent_shown_ = percent;
  }

  void add(const Segment& segment) override {
    const int limit = arguments_->max_length;
    for (Segment& part : limit > 0 ? split_segment(segment, limit, arguments_->split_on_word) : std::vector{segment}) {
      const double offset = arguments_->request.audio.offset;
      part.speaker = levels_.louder_channel(part.start - offset, part.end - offset);
      for (Output& output : outputs_) output.add(part);
    }
  }

  void finish(RecordingSummary summary) override {
    progress(summary.end, 1);
    for (Output& output : outputs_) output.finish(summary);
    if (arguments_->no_prints) return;
    if (arguments_->language == "auto" && !summary.language.empty()) {
      print_note(fmt::format("whisper_full_with_state: auto-detected language: {} (p = {:f})\n", summary.language,
                             summary.language_probability));
    }
    if (stem_ == "-") return;
    for (const Format format : arguments_->formats) {
      print_note(fmt::format("output_{}: saving output to '{}'\n", extension(format),
                             one_line(output_path(stem_, format).string())));
    }
  }

 private:
  const Arguments* arguments_;
  std::string stem_;
  std::vector<Output> outputs_;
  StereoLevels levels_;
  int percent_shown_ = 0;
};

// Drops the inputs that do not exist, and gives each of the others an output stem. Returns whether all did.
bool plan_files(Arguments& arguments) {
  const std::size_t missing = std::erase_if(arguments.inputs, [](const fs::path& input) {
    if (input == "-" || is_there(input)) return false;
    print_error(fmt::format("input file not found '{}'", input.string()));
    return true;
  });
  require_usage(!arguments.inputs.empty(), "no input files specified (see `whisper-cli --help`)");

  arguments.output_stems.resize(arguments.inputs.size());
  std::vector<fs::path> outputs;
  for (std::size_t i = 0; i < arguments.inputs.size(); ++i) {
    std::string& stem = arguments.output_stems[i];
    if (stem.empty()) stem = arguments.inputs[i];
    for (const Format format : arguments.formats) outputs.push_back(output_path(stem, format));
  }
  check_destinations(arguments.inputs, outputs);
  return missing == 0;
}

void choose_model(ModelSpec& spec) {
  constexpr const char* kDefault = "models/ggml-base.en.bin";
  if (spec.name.empty()) spec.name = is_there(kDefault) ? kDefault : "base.en";
}

// whisper.cpp takes the CPU when there is no GPU, whichever is named.
void choose_gpu(Arguments& arguments) {
  if (arguments.gpu < 0 || !arguments.model.device.empty()) return;
  const Device::Kind kind = choose_device("auto").kind;
  if (kind != Device::Kind::cpu) arguments.model.device = fmt::format("{}:{}", name_of(kind), arguments.gpu);
}

void suit_to_model(Arguments& arguments, const RecognizerAbilities& abilities) {
  TranscribeOptions& options = arguments.request.options;
  if (abilities.languages.size() > 1 || (arguments.language == "en" && !options.translate)) return;
  print_warning("the model is not multilingual, so the language and translation options are ignored");
  if (!arguments.language_only) arguments.language = "en";
  options.languages = {"en"};
  options.translate = false;
}

// Reports a failure of `work`.
bool succeeds(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    print_error(error.what());
    return false;
  }
}

int run(Arguments arguments) {
  const bool all_found = plan_files(arguments);
  choose_model(arguments.model);
  choose_gpu(arguments);
  const auto read_grammar = [&] {
    const bool is_file = is_there(arguments.grammar);
    const std::string gbnf = is_file ? read_text(arguments.grammar) : arguments.grammar;
    arguments.request.options.grammar = blaming(is_file ? arguments.grammar : "--grammar", [&] {
      return std::make_shared<const Grammar>(gbnf, arguments.grammar_rule);
    });
  };
  if (!arguments.grammar.empty() && !succeeds(read_grammar)) return kBadGrammar;

  Batch batch(arguments.inputs, arguments.request.audio);
  LoadContext context = load_context();
  if (arguments.no_prints) context.on_device = LoadContext().on_device;
  std::shared_ptr<LoadedRecognizer> loaded;
  if (!succeeds([&] { loaded = load_as<LoadedRecognizer>(arguments.model, context); })) return kBadModel;
  suit_to_model(arguments, loaded->model->abilities());

  const bool succeeded = batch.run(loaded, arguments.request, [&](std::size_t i) {
    return std::make_unique<FileSink>(arguments, *loaded, arguments.output_stems[i]);
  });
  return succeeded && all_found ? kSuccess : kFailure;
}

}  // namespace
}  // namespace myna::cli::whisper_cli

int myna::cli::run_whisper_cli(std::vector<std::string> arguments) {
  constexpr std::size_t kMaxResponseFile = 16 << 20;
  if (arguments.size() == 1 && arguments.front().starts_with('@')) {
    arguments = split(read_text_file(arguments.front().substr(1), kMaxResponseFile), '\n');
    if (!arguments.empty() && arguments.back().empty()) arguments.pop_back();
  }
  whisper_cli::Arguments parsed = whisper_cli::parse_arguments(arguments);
  if (!parsed.help && !parsed.version) return whisper_cli::run(std::move(parsed));
  print_result(parsed.help ? whisper_cli::usage() : "myna " MYNA_VERSION "\n");
  return kSuccess;
}
