#include <algorithm>
#include <set>

#include "asr/output/fields.h"
#include "cli/batch.h"
#include "cli/commands.h"
#include "cli/destinations.h"
#include "cli/inputs.h"
#include "cli/speech_flags.h"
#include "cli/terminal.h"
#include "core/ascii.h"
#include "core/platform/descriptors.h"
#include "media/audio_encoder.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::vector<fs::path> paths, lists;
  std::set<TranscriptFormat> formats;
  fs::path output, output_dir;
  bool skip_existing = false;
  bool use_vad = true;
  EngineSettings engine;
  JobOptions job;
  OutputOptions writing;
};

struct Target {
  TranscriptFormat format;
  fs::path path;  // "-" is standard output.
};

struct Task {
  fs::path input;
  std::vector<Target> targets;
};

class TaskSink : public Sink {
 public:
  // `position` is among several tasks, such as "(2 of 5)", and otherwise empty.
  TaskSink(const Task& task, const std::string& position, OutputOptions options)
      : label_(fmt::format("{} {}", display_name(task.input), position)) {
    for (const Target& target : task.targets) {
      const bool is_page = target.format == TranscriptFormat::html;
      const bool shares_stream = target.path == "-" && !position.empty();
      options.name = is_page || shares_stream ? display_name(is_page ? task.input.filename() : task.input) : "";
      outputs_.emplace_back(format_info(target.format).make_writer(options), target.path);
      if (is_page) page_audio_.emplace();
    }
  }

  void hear(const AudioChunk& /*chunk*/, std::span<const float> mono) override {
    if (page_audio_) page_audio_->push(mono);
  }

  void progress(double seconds_done, std::optional<double> fraction) override {
    const std::string time = clock_time(seconds_done, '.');
    show_progress(label_, fraction, time.substr(0, time.find('.')));
  }

  void add(const Segment& segment) override {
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
  std::vector<Output> outputs_;
  std::optional<AudioEncoder> page_audio_;
};

std::optional<TranscriptFormat> format_of(const fs::path& file) {
  return file.has_extension() ? find_format(lower_case(file.extension().string()).substr(1)) : std::nullopt;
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
  if (arguments.formats.empty()) arguments.formats = {format_of(arguments.output).value_or(TranscriptFormat::txt)};
  if (arguments.output == "-") {
    require_usage(arguments.formats.size() == 1, "several formats need -o or --output-dir");
    require_usage(!arguments.skip_existing, "--skip-existing needs -o or --output-dir");
  }

  TranscribeOptions& transcribe = arguments.job.transcribe;
  for (const TranscriptFormat format : arguments.formats) transcribe.word_times |= format_info(format).needs_word_times;
  if (!arguments.use_vad) transcribe.vad.reset();
  arguments.job.audio.separate_channels = arguments.writing.channels = arguments.job.channels_are_speakers;
  arguments.writing.words = transcribe.word_times;
}

fs::path target_path(const Arguments& arguments, const fs::path& stem, TranscriptFormat format) {
  const std::string extension = fmt::format(".{}", format_info(format).name);
  if (!arguments.output_dir.empty()) return arguments.output_dir / stem += extension;
  fs::path path = arguments.output;
  if (arguments.formats.size() == 1) return path;
  return format_of(path) ? path.replace_extension(extension) : path += extension;
}

std::vector<Task> plan_tasks(const Arguments& arguments, const std::vector<Input>& inputs) {
  const TranscriptFormat first = *arguments.formats.begin();
  const bool can_share = arguments.output == "-" && (first == TranscriptFormat::txt || first == TranscriptFormat::json);
  require_usage(inputs.size() <= 1 || !arguments.output_dir.empty() || can_share,
                "{} inputs need --output-dir, unless they go to standard output as txt or json", inputs.size());

  const std::vector<fs::path> stems = output_stems(inputs);
  std::vector<fs::path> read = arguments.lists;
  std::vector<fs::path> written;
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Task task{.input = inputs[i].path};
    read.push_back(task.input);
    for (const TranscriptFormat format : arguments.formats) {
      written.push_back(target_path(arguments, stems[i], format));
      if (!arguments.skip_existing || !fs::exists(written.back())) task.targets.push_back({format, written.back()});
    }
    if (!task.targets.empty()) tasks.push_back(std::move(task));
  }
  check_destinations(read, written);
  return tasks;
}

int transcribe(Arguments& arguments) {
  complete(arguments);
  for (const fs::path& list : arguments.lists) {
    std::ranges::move(read_path_list(list), std::back_inserter(arguments.paths));
  }
  const FoundInputs found = find_inputs(arguments.paths);
  for (const std::string& error : found.errors) print_error(error);
  const std::vector<Task> tasks = plan_tasks(arguments, found.inputs);
  if (tasks.empty()) return found.errors.empty() ? kSuccess : kFailure;

  std::vector<fs::path> inputs;
  std::ranges::transform(tasks, std::back_inserter(inputs), &Task::input);
  Batch batch(std::move(inputs), arguments.job.audio);
  Engine engine(arguments.engine, arguments.use_vad);
  const bool several = tasks.size() + found.errors.size() > 1;
  const bool succeeded = batch.run(engine, arguments.job, [&](std::size_t i) {
    const std::string position = several ? fmt::format("({} of {})", i + 1, tasks.size()) : "";
    return std::make_unique<TaskSink>(tasks[i], position, arguments.writing);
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
  const auto set_speakers = [&job = arguments.job](const std::string& text) {
    require_usage(text == "channels" || text == "turns", "expected channels or turns, found \"{}\"", text);
    job.channels_are_speakers = text == "channels";
    job.transcribe.speaker_turns = text == "turns";
  };
  CueLayout& cues = arguments.writing.cues;
  return {"Output",
          {{"-f,--format", "F[,F...]", names + " [the extension of -o, or txt]", add_formats},
           {"-o,--output", "PATH", "Write to this file [standard output]", name_into(arguments.output)},
           {"--output-dir", "FOLDER", "Write a file for each input and format here", name_into(arguments.output_dir)},
           {"--skip-existing", "", "Keep the files that exist, to resume a run", turn_on(arguments.skip_existing)},
           {"--word-timestamps", "", "Time each word. Subtitles and html always do",
            turn_on(arguments.job.transcribe.word_times)},
           {"--max-line-width", "N", fmt::format("Characters in a line of a subtitle [{}]", cues.max_line_width),
            integer_into(cues.max_line_width, 1, 1000)},
           {"--max-lines", "N", fmt::format("Lines in a subtitle [{}]", cues.max_lines),
            integer_into(cues.max_lines, 1, 100)},
           {"--speakers", "channels|turns", "Label each channel as a speaker, or mark a tinydiarize model's turns",
            set_speakers}}};
}

std::vector<FlagGroup> flags(Arguments& arguments) {
  TranscribeOptions& transcribe = arguments.job.transcribe;
  FlagGroup audio = range_flags(arguments.job.audio);
  audio.flags.push_back(
      {"--files-from", "LIST", "Also take the paths in this file, one on each line", append_to(arguments.lists)});
  FlagGroup search = search_flags(transcribe.search);
  search.flags.push_back({"--audio-context", "N", "Frames of 20 ms in a window; 1500 is all [fitted to short speech]",
                          integer_into(transcribe.audio_context, 0, TranscribeOptions::kFullContext)});
  FlagGroup vad = vad_flags(*transcribe.vad, arguments.engine, "--vad-");
  vad.flags.push_back({"--no-vad", "", "Transcribe all the audio, one window after another, as for singing",
                       turn_off(arguments.use_vad)});
  return {model_flags(arguments.engine), output_flags(arguments), audio, steering_flags(transcribe), search, vad};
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
