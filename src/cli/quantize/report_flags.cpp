#include "cli/quantize/report_flags.h"

#include "cli/terminal.h"
#include "cli/text_files.h"
#include "core/files.h"
#include "quantize/overwriting.h"
#include "quantize/report/size_points.h"

namespace myna::cli {

namespace fs = std::filesystem;

FlagGroup report_flags(ReportSettings& settings) {
  return {"Report",
          {{"--report", "FILE", "Write an HTML page with each tensor's error", name_into(settings.page)},
           {"--report-text", "FILE", "Also plot size against divergence on this text, for a language model",
            [&settings](const std::string& file) {
              settings.text_file = file;
              settings.text = read_text(file);
            }}}};
}

void check_report(const ReportSettings& settings, const SourceModel& model, const fs::path& output) {
  const bool has_text = !settings.text_file.empty();
  require_usage(!has_text || !settings.page.empty(), "--report-text needs --report");
  require_usage(!has_text || model.role == ModelRole::language, "--report-text needs a language model");
  if (settings.page.empty()) return;
  require_usage(fs::weakly_canonical(fs::absolute(settings.page)) != fs::weakly_canonical(fs::absolute(output)),
                "--report and -o name the same file");
  require_writable(settings.page);
  if (has_text) require_scorable(model, settings.text);
}

void write_report(const ReportSettings& settings, const ModelSpec& spec, const SourceModel& model,
                  const fs::path& output, const Quantized& quantized) {
  if (settings.page.empty()) return;
  Report report{.title = output.filename().string(), .written = quantized.model};
  if (!settings.text_file.empty()) {
    const auto show = [](double fraction, std::string_view task) { show_progress(task, fraction, ""); };
    report.points =
        measure_size_points(model, output, quantized.importance, settings.text,
                            {.device = device_for(spec, load_context()), .threads = spec.threads, .on_progress = show});
    clear_status();
  }
  write_file_atomically(settings.page, report_page(report));
}

}  // namespace myna::cli
