#include "cli/transcript_output.h"

#include <algorithm>
#include <array>

#include "asr/output/fields.h"
#include "cli/terminal.h"
#include "core/ascii.h"
#include "core/platform/descriptors.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& file) {
  return file.has_extension() ? lower_case(file.extension().string()).substr(1) : "";
}

std::optional<TranscriptFormat> format_of(const fs::path& file) { return find_format(extension_of(file)); }

// Any other name, such as "notes" or "talk.log", gets plain text.
TranscriptFormat implied_format(const fs::path& output) {
  // Programs that open these expect subtitles or a document, and would refuse plain text or show nothing.
  static constexpr auto kUnwritten = std::to_array<std::string_view>(
      {"cap", "dfxp", "imsc",  "itt",     "mcc", "sami",     "sbv",    "scc", "smi",  "ssa",  "stl", "sub",   "sup",
       "usf", "xml",  "ctm",   "eaf",     "stm", "textgrid", "webvtt", "doc", "docx", "epub", "htm", "jsonl", "ndjson",
       "ods", "odt",  "pages", "parquet", "pdf", "rtf",      "xhtml",  "xls", "xlsx", "yaml", "yml"});
  require_usage(std::ranges::count(kUnwritten, extension_of(output)) == 0,
                "Myna does not write .{} files; choose another extension, or name the format with --format",
                extension_of(output));
  return format_of(output).value_or(TranscriptFormat::txt);
}

fs::path target_path(const OutputArguments& arguments, const fs::path& stem, TranscriptFormat format) {
  const std::string extension = fmt::format(".{}", format_info(format).name);
  if (!arguments.output_dir.empty()) return arguments.output_dir / stem += extension;
  fs::path path = arguments.output;
  if (arguments.formats.size() == 1) return path;
  return format_of(path) ? path.replace_extension(extension) : path += extension;
}

std::string name_in(TranscriptFormat format, const fs::path& input, const std::string& recording, bool shares_stream) {
  if (format == TranscriptFormat::html || format == TranscriptFormat::rttm) {
    return display_name((recording.empty() ? input : fs::path(recording)).filename());
  }
  return recording.empty() && shares_stream ? display_name(input) : recording;
}

}  // namespace

FlagGroup OutputArguments::flags() {
  std::string names;
  for (const FormatInfo& info : transcript_formats()) names.append(names.empty() ? "" : ", ").append(info.name);
  const auto add_formats = [this, names](const std::string& text) {
    require_usage(!text.empty(), "expected any of {}, found nothing", names);
    for (const std::string& name : split(lower_case(text), ',')) {
      const std::optional<TranscriptFormat> format = find_format(trimmed_line(name));
      require_usage(format.has_value(), "expected any of {}, found \"{}\"", names, name);
      formats.insert(*format);
    }
  };
  return {"Output",
          {{"-f,--format", "F[,F...]", names + " [the extension of -o, or txt]", add_formats},
           {"-o,--output", "PATH", "Write to this file [standard output]", name_into(output)},
           {"--output-dir", "FOLDER", "Write a file for each input and format here", name_into(output_dir)},
           {"--skip-existing", "", "Keep the files that exist, to resume a run", turn_on(skip_existing)}}};
}

void OutputArguments::complete() {
  require_usage(output.empty() || output_dir.empty(), "expected -o or --output-dir, found both");
  if (output.string().ends_with('/') || (output != "-" && fs::is_directory(output))) {
    std::swap(output, output_dir);
  }
  if (output_dir.empty() && (output.empty() || output == kStandardOutputPath)) {
    output = "-";
  }
  if (formats.empty()) formats = {implied_format(output)};
  if (output == "-") {
    require_usage(formats.size() == 1, "several formats need -o or --output-dir");
    require_usage(!skip_existing, "--skip-existing needs -o or --output-dir");
  }
}

std::vector<Plan> OutputArguments::plans(std::span<const Input> inputs, std::span<const fs::path> also_read) const {
  const TranscriptFormat first = *formats.begin();
  const bool can_share = output == "-" && (first == TranscriptFormat::txt || first == TranscriptFormat::json ||
                                           first == TranscriptFormat::rttm);
  require_usage(inputs.size() <= 1 || !output_dir.empty() || can_share,
                "{} inputs need --output-dir, unless they go to standard output as txt, json or rttm", inputs.size());

  const std::vector<fs::path> stems = output_stems(inputs);
  std::vector<fs::path> read(also_read.begin(), also_read.end());
  std::vector<fs::path> written;
  std::vector<Plan> plans;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Plan plan{.input = inputs[i].path};
    read.push_back(plan.input);
    for (const TranscriptFormat format : formats) {
      written.push_back(target_path(*this, stems[i], format));
      if (!skip_existing || !fs::exists(written.back())) {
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

PlanWriter::PlanWriter(const Plan& plan, const OutputOptions& options, bool is_one_of_several) {
  for (const Target& target : plan.targets) {
    OutputOptions named = options;
    named.heading = target.path == "-" && is_one_of_several;
    named.name = name_in(target.format, plan.input, options.name, named.heading);
    outputs_.emplace_back(format_info(target.format).make_writer(named), target.path);
    has_page_ |= target.format == TranscriptFormat::html;
  }
}

void PlanWriter::hear(const Channels& stretch) {
  if (!has_page_) return;
  if (!page_audio_) page_audio_.emplace();
  page_audio_->push(average_of(stretch));
}

void PlanWriter::add(const Segment& segment) {
  for (Output& output : outputs_) output.add(segment);
}

void PlanWriter::finish(RecordingSummary summary) {
  const std::string mp3 = page_audio_ ? page_audio_->finish() : "";
  page_audio_.reset();
  summary.mp3 = mp3;
  for (Output& output : outputs_) output.finish(summary);
}

}  // namespace myna::cli
