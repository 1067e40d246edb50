#include "quantize/report/size_points.h"

#include <algorithm>

#include "core/scratch_file.h"
#include "ops/reference.h"
#include "quantize/evaluation/perplexity.h"
#include "quantize/evaluation/predictions.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr int kChunks = 8;

int chunk_tokens(const LanguageModel& model) {
  return std::min(EvaluationOptions().chunk_tokens, model.network.context_length);
}

}  // namespace

void require_scorable(const SourceModel& model, std::string_view text) {
  const std::unique_ptr<Ops> ops = make_weightless_ops();
  const LanguageModel loaded = load_language_model(*ops, model.path);
  cut_into_chunks(loaded.tokenizer, text, chunk_tokens(loaded));
}

// Only two models are in memory at a time.
std::vector<SizePoint> measure_size_points(const SourceModel& model, const fs::path& written,
                                           const ImportanceMatrix& importance, std::string_view text,
                                           const SizePointOptions& options) {
  const auto progress = [&](const std::string& task) {
    return [&options, task](double fraction, auto&&... /*detail*/) {
      if (options.on_progress) options.on_progress(fraction, task);
    };
  };
  const std::unique_ptr<Ops> ops = make_ops(options.device, options.threads);
  const LanguageModel reference =
      load_language_model(*ops, model.path, {.precision = Precision::f16, .adapters = model.adapters});
  const auto measure = [&](const std::string& label, const fs::path& file) {
    const LanguageModel tried = load_language_model(*ops, file, {.precision = Precision::f16});
    const EvaluationOptions scoring{chunk_tokens(tried), kChunks, progress("Scoring " + label)};
    const ReferenceScores scores = *evaluate(*ops, {&tried, 1}, &reference, text, scoring).front().comparison;
    return SizePoint{label, static_cast<std::int64_t>(fs::file_size(file)), scores.divergence.mean,
                     scores.divergence.error, scores.agreement.mean};
  };

  std::vector<SizePoint> points{measure("This file", written)};
  ThreadPool pool(usable_threads(options.threads));
  for (const std::string name : {"Q3_K_M", "Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0"}) {
    const ScratchFile file(written.parent_path());
    const TensorTypes types = choose_types(model, find_mix(name), {.has_importance = !importance.entries.empty()});
    write_model(model, types, file.path(), pool, {.rounding = {importance}, .on_progress = progress("Trying " + name)});
    points.push_back(measure(name, file.path()));
  }
  return points;
}

}  // namespace myna
