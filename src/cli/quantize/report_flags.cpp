#include "cli/quantize/report_flags.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cli/engine.h"
#include "cli/llm/text_files.h"
#include "cli/quantize/calibration_data.h"
#include "cli/quantize/file_progress.h"
#include "cli/terminal.h"
#include "ops/reference.h"
#include "quantize/evaluation/perplexity.h"
#include "quantize/evaluation/predictions.h"
#include "quantize/report/page.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kChunks = 8;

// It has no name, so it cannot be left behind.
class ScratchFile {
 public:
  explicit ScratchFile(const fs::path& beside) {
    std::string name = beside.parent_path() / ".myna-XXXXXX";
    descriptor_ = mkstemp(name.data());
    require(descriptor_ >= 0, "cannot write a file beside {}", beside.string());
    unlink(name.c_str());
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { close(descriptor_); }

  fs::path path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

int chunk_tokens(const LanguageModel& model) {
  return std::min(EvaluationOptions().chunk_tokens, model.network.context_length);
}

void require_scorable(const fs::path& source, const std::string& text) {
  const std::unique_ptr<Ops> ops = make_weightless_ops();
  const LanguageModel model = load_language_model(*ops, source);
  cut_into_chunks(model.tokenizer, text, chunk_tokens(model));
}

// Only two models are in memory at a time.
std::vector<SizePoint> measure_points(const std::string& text, const ReportSubject& subject) {
  const std::unique_ptr<Ops> ops = make_ops({.device = "cpu", .threads = subject.threads});
  const LanguageModel reference =
      load_language_model(*ops, subject.source, {.precision = Precision::f16, .adapters = subject.adapters});
  const auto measure = [&](const std::string& label, const fs::path& file) {
    const LanguageModel model = load_language_model(*ops, file, {.precision = Precision::f16});
    const EvaluationOptions options{.chunk_tokens = chunk_tokens(model),
                                    .max_chunks = kChunks,
                                    .on_progress = [&](double fraction) { show_progress("Scoring", fraction, label); }};
    const ReferenceScores scores = *evaluate(*ops, {&model, 1}, &reference, text, options).front().comparison;
    return SizePoint{label, static_cast<std::int64_t>(fs::file_size(file)), scores.divergence.mean,
                     scores.divergence.error, scores.agreement.mean};
  };

  std::vector<SizePoint> points{measure("This file", subject.output)};
  for (const char* name : {"Q3_K_M", "Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0"}) {
    const ScratchFile file(subject.output);
    const TensorTypes types =
        choose_types(subject.model, find_mix(name), {.has_importance = !subject.importance.entries.empty()});
    write_model_with_progress(fmt::format("Trying {}", name), subject.model, types, file.path(), subject.threads,
                              {.rounding = {subject.importance}});
    points.push_back(measure(name, file.path()));
  }
  clear_status();
  return points;
}

}  // namespace

FlagGroup report_flags(ReportSettings& settings) {
  return {"Report",
          {{"--report", "FILE", "Write an HTML page with each tensor's error", name_into(settings.page)},
           {"--report-text", "FILE", "Also plot size against divergence on this text, for a language model",
            [&settings](const std::string& file) {
              settings.text_file = file;
              settings.text = read_text(file);
            }}}};
}

void check_report(const ReportSettings& settings, const SourceModel& model, const fs::path& source,
                  const fs::path& output) {
  const bool has_text = !settings.text_file.empty();
  require_usage(!has_text || !settings.page.empty(), "--report-text needs --report");
  require_usage(!has_text || model.family == ModelFamily::language, "--report-text needs a language model");
  if (settings.page.empty()) return;
  require_usage(fs::weakly_canonical(fs::absolute(settings.page)) != fs::weakly_canonical(fs::absolute(output)),
                "--report and -o name the same file");
  require_writable(settings.page);
  if (has_text) require_scorable(source, settings.text);
}

void write_report(const ReportSettings& settings, const ReportSubject& subject, WrittenModel written) {
  if (settings.page.empty()) return;
  Report report{.title = subject.output.filename().string(), .written = std::move(written)};
  if (!settings.text_file.empty()) report.points = measure_points(settings.text, subject);
  write_file_atomically(settings.page, report_page(report));
}

}  // namespace myna::cli
