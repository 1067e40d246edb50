#include <algorithm>
#include <array>
#include <chrono>
#include <set>

#include "asr/languages.h"
#include "asr/output/fields.h"
#include "cli/batch.h"
#include "cli/commands.h"
#include "cli/destinations.h"
#include "cli/inputs.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "core/ascii.h"
#include "core/platform/descriptors.h"
#include "media/audio_encoder.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::vector<fs::path> paths, lists;
  std::set<TranscriptFormat> formats;
  fs::path output, output_dir;
  bool skip_existing = false;
  ModelSpec model{.role = ModelRole::transcription};
  TranscriptionRequest request;
};

struct Target {
  TranscriptFormat format;
  fs::path path;  // "-" is standard output.
};

struct Plan {
  fs::path input;
  std::vector<Target> targets;
};

std::string whole_seconds(double seconds) {
  const std::string time = clock_time(seconds, '.');
  return time.substr(0, time.find('.'));
}

class PlanSink : public Sink {
 public:
  // `position` is among several plans, such as "(2 of 5)", and otherwise empty.
  PlanSink(const Plan& plan, const std::string& position, const TranscriptionRequest& request)
      : label_(fmt::format("{} {}", display_name(plan.input), position)),
        detects_(request.options.languages.size() != 1) {
    OutputOptions options = request.output_options();
    for (const Target& target : plan.targets) {
      const bool is_page = target.format == TranscriptFormat::html;
      const bool shares_stream = target.path == "-" && !position.empty();
      options.name = is_page || shares_stream ? display_name(is_page ? plan.input.filename() : plan.input) : "";
      outputs_.emplace_back(format_info(target.format).make_writer(options), target.path);
      if (is_page) page_audio_.emplace();
    }
  }

  void hear(const Channels& stretch) override {
    if (page_audio_) page_audio_->push(average_of(stretch));
  }

  void progress(double seconds_done, std::optional<double> fraction) override {
    constexpr double kLeastForEstimate = 0.03;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    std::string detail = whole_seconds(seconds_done);
    if (fraction > kLeastForEstimate && fraction < 1) {
      detail += fmt::format(", {} left", whole_seconds(elapsed.count() * (1 / *fraction - 1)));
    }
    show_progress(label_, fraction, detail);
  }

  void add(const Segment& segment) override {
    if (detects_ && can_show_status() && std::exchange(language_, segment.language) != segment.language) {
      print_note(fmt::format("myna: detected {} at {}\n", language_name(language_), whole_seconds(segment.start)));
    }
    for (Output& output : outputs_) output.add(segment);
  }

  void finish(RecordingSummary summary) override {
    const std::string mp3 = page_audio_ ? page_audio_->finish() : "";
    page_audio_.reset();
    summary.mp3 = mp3;
    for (Output& output : outputs_) output.finish(summary);
  }

 private:
  std::string label_;
  bool detects_;
  std::string language_;  // Of the last segment.
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<Output> outputs_;
  std::optional<AudioEncoder> page_audio_;
};

std::string extension_of(const fs::path& file) {
  return file.has_extension() ? lower_case(file.extension().string()).substr(1) : "";
}

std::optional<TranscriptFormat> format_of(const fs::path& file) { return find_format(extension_of(file)); }

// Any other name, such as "notes" or "talk.log", gets plain text.
TranscriptFormat implied_format(const fs::path& output) {
  // Programs that open these expect subtitles or a document, and would refuse plain text or show nothing.
  static constexpr auto kUnwritten = std::to_array<std::string_view>(
      {"cap",     "dfxp", "imsc", "itt",   "mcc", "sami",  "sbv",    "scc",  "smi", "ssa",
       "stl",     "sub",  "sup",  "usf",   "xml", "ctm",   "eaf",    "rttm", "stm", "textgrid",
       "webvtt",  "doc",  "docx", "epub",  "htm", "jsonl", "ndjson", "ods",  "odt", "pages",
       "parquet", "pdf",  "rtf",  "xhtml", "xls", "xlsx",  "yaml",   "yml"});
  require_usage(std::ranges::count(kUnwritten, extension_of(output)) == 0,
                "Myna does not write .{} files; choose another extension, or name the format with --format",
                extension_of(output));
  return format_of(output).value_or(TranscriptFormat::txt);
}

// Fills in what one flag implies for another.
void complete(Arguments& arguments) {
  require_usage(!arguments.paths.empty() || !arguments.lists.empty(), "expected a file to transcribe");
  require_usage(arguments.output.empty() || arguments.output_dir.empty(), "expected -o or --output-dir, found both");
  if (arguments.output.string().ends_with('/') || (arguments.output != "-" && fs::is_directory(arguments.output))) {
    std::swap(arguments.output, arguments.output_dir);
  }
  if (arguments.output_dir.empty() && (arguments.output.empty() || arguments.output == kStandardOutputPath)) {
    arguments.output = "-";
  }
  if (arguments.formats.empty()) arguments.formats = {implied_format(arguments.output)};
  if (arguments.output == "-") {
    require_usage(arguments.formats.size() == 1, "several formats need -o or --output-dir");
    require_usage(!arguments.skip_existing, "--skip-existing needs -o or --output-dir");
  }

  for (const TranscriptFormat format : arguments.formats) arguments.request.prepare_for(format_info(format));
}

fs::path target_path(const Arguments& arguments, const fs::path& stem, TranscriptFormat format) {
  const std::string extension = fmt::format(".{}", format_info(format).name);
  if (!arguments.output_dir.empty()) return arguments.output_dir / stem += extension;
  fs::path path = arguments.output;
  if (arguments.formats.size() == 1) return path;
  return format_of(path) ? path.replace_extension(extension) : path += extension;
}

std::vector<Plan> plan_outputs(const Arguments& arguments, const std::vector<Input>& inputs) {
  const TranscriptFormat first = *arguments.formats.begin();
  const bool can_share = arguments.output == "-" && (first == TranscriptFormat::txt || first == TranscriptFormat::json);
  require_usage(inputs.size() <= 1 || !arguments.output_dir.empty() || can_share,
                "{} inputs need --output-dir, unless they go to standard output as txt or json", inputs.size());

  const std::vector<fs::path> stems = output_stems(inputs);
  std::vector<fs::path> read = arguments.lists;
  std::vector<fs::path> written;
  std::vector<Plan> plans;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Plan plan{.input = inputs[i].path};
    read.push_back(plan.input);
    for (const TranscriptFormat format : arguments.formats) {
      written.push_back(target_path(arguments, stems[i], format));
      if (!arguments.skip_existing || !fs::exists(written.back())) {
        plan.targets.push_back({format, written.back()});
      } else if (fs::is_regular_file(plan.input) &&
                 fs::last_write_time(plan.input) > fs::last_write_time(written.back())) {
        // It may have been corrected by hand, so it is not replaced.
        print_warning(fmt::format("{} is kept, but is older than {}", written.back().string(), plan.input.string()));
      }
    }
    if (!plan.targets.empty()) plans.push_back(std::move(plan));
  }
  check_destinations(read, written);
  return plans;
}

int transcribe(Arguments& arguments) {
  complete(arguments);
  for (const fs::path& list : arguments.lists) {
    std::ranges::move(read_path_list(list), std::back_inserter(arguments.paths));
  }
  const FoundInputs found = find_inputs(arguments.paths);
  for (const std::string& error : found.errors) print_error(error);
  const std::vector<Plan> plans = plan_outputs(arguments, found.inputs);
  if (plans.empty()) return found.errors.empty() ? kSuccess : kFailure;

  std::vector<fs::path> inputs;
  std::ranges::transform(plans, std::back_inserter(inputs), &Plan::input);
  Batch batch(std::move(inputs), arguments.request.reader_options());
  const auto model = load_as<LoadedRecognizer>(arguments.model, load_context());
  const bool several = plans.size() + found.errors.size() > 1;
  const bool succeeded = batch.run(model, arguments.request, [&](std::size_t i) {
    const std::string position = several ? fmt::format("({} of {})", i + 1, plans.size()) : "";
    return std::make_unique<PlanSink>(plans[i], position, arguments.request);
  });
  return succeeded && found.errors.empty() ? kSuccess : kFailure;
}

FlagGroup output_flags(Arguments& arguments) {
  std::string names;
  for (const FormatInfo& info : transcript_formats()) names.append(names.empty() ? "" : ", ").append(info.name);
  const auto add_formats = [&arguments, names](const std::string& text) {
    require_usage(!text.empty(), "expected any of {}, found nothing", names);
    for (const std::string& name : split(lower_case(text), ',')) {
      const std::optional<TranscriptFormat> format = find_format(trimmed_line(name));
      require_usage(format.has_value(), "expected any of {}, found \"{}\"", names, name);
      arguments.formats.insert(*format);
    }
  };
  return {"Output",
          {{"-f,--format", "F[,F...]", names + " [the extension of -o, or txt]", add_formats},
           {"-o,--output", "PATH", "Write to this file [standard output]", name_into(arguments.output)},
           {"--output-dir", "FOLDER", "Write a file for each input and format here", name_into(arguments.output_dir)},
           {"--skip-existing", "", "Keep the files that exist, to resume a run", turn_on(arguments.skip_existing)}}};
}

std::vector<FlagGroup> flags(Arguments& arguments) {
  TranscriptionRequest& request = arguments.request;
  FlagGroup audio = audio_flags(request.audio);
  audio.flags.push_back(
      {"--files-from", "LIST", "Also take the paths in this file, one on each line", append_to(arguments.lists)});
  return {transcription_model_flags(arguments.model),
          output_flags(arguments),
          {"Subtitles", bind_options(request.cues, kCueFields)},
          audio,
          {"Transcription",
           bind_options(request.options, kTranscribeFields) + bind_options(request, kTranscriptionRequestFields)},
          {"Search", bind_options(request.options.search, kSearchFields)},
          {"Speech detection", bind_options(*request.options.vad, kVadFields).with_prefix("vad_")}};
}

}  // namespace

Command transcribe_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "transcribe",
          .summary = "Turn recordings into text or subtitles",
          .examples =
              "Examples:\n"
              "  myna transcribe talk.mp3\n"
              "  myna transcribe film.mkv -o film.srt\n"
              "  myna transcribe calls/ --speakers channels --format txt,html --output-dir out --skip-existing",
          .operands = Operands{.name = "FILE",
                               .help = "Audio or video, a folder of them, or - for standard input",
                               .many = true,
                               .set = append_to(arguments->paths)},
          .groups = flags(*arguments),
          .run = [arguments] { return transcribe(*arguments); }};
}

}  // namespace myna::cli
