#include "llm/generation/capacity.h"

#include <algorithm>

#include "core/error.h"
#include "llm/split/later_layers.h"
#include "ops/device.h"

namespace myna {
namespace {

constexpr int kMostStreams = 256;

// Windows keep this many more tokens, so that a prompt can go on from an earlier one that ended in another question.
constexpr int kRewind = 256;

Survey survey_of(const Ops& ops, const LanguageModel& model, const GeneratorOptions& options, const CacheSize& cache) {
  std::vector layouts{&model.network.stack.state};
  if (options.draft_model != nullptr) layouts.push_back(&options.draft_model->network.stack.state);
  Survey survey = model.network.later ? model.network.later->survey(cache) : Survey();
  survey.add(ops, layouts, cache);
  return survey;
}

}  // namespace

// Each stream may have a saved prefix beside its own text.
CacheSize cache_for(CacheType type, int tokens, int streams) {
  return {.type = type, .tokens = tokens, .rewind = kRewind, .sequences = 2 * streams + 1, .pass_rows = kPromptRows};
}

Capacity fit_to_devices(const Ops& ops, const LanguageModel& model, const GeneratorOptions& options) {
  require(options.streams >= 1 && options.streams <= kMostStreams, "{} streams were asked for, expected 1 to {}",
          options.streams, kMostStreams);
  require(options.max_draft >= 0 && options.max_draft <= kMostDraft, "the longest draft is {}, expected 0 to {}",
          options.max_draft, kMostDraft);
  const int limit = model.network.context_length;
  require(options.context >= 0 && options.context <= limit,
          "a context of {} tokens was asked for, but the model has {}", options.context, limit);

  // Where memory is short, a long context comes before the windows of many texts. Those then take turns for pages.
  const int longest = options.context > 0 ? options.context : limit;
  CacheSize cache = cache_for(options.cache_type, longest, options.streams);
  Survey survey = survey_of(ops, model, options, cache);
  for (int streams = options.streams / 2; streams > 0 && survey.fitting_tokens < longest; streams /= 2) {
    const CacheSize leaner = cache_for(options.cache_type, longest, streams);
    const Survey roomier = survey_of(ops, model, options, leaner);
    if (roomier.fitting_tokens <= survey.fitting_tokens) continue;
    cache = leaner;
    survey = roomier;
  }

  const int fitting = survey.fitting_tokens;
  const int context = options.context > 0 ? options.context : std::min(limit, std::max(fitting, 2 * kPageTokens));
  if (context > fitting) {
    throw OutOfDeviceMemory(fmt::format("a context of {} tokens needs {} MB, but free memory holds only {} tokens",
                                        context, survey.bytes >> 20, fitting));
  }
  const std::int64_t wanted = options.cache_tokens > 0 ? std::max(options.cache_tokens, context)
                                                       : std::int64_t{options.streams} * round_up(context, kPageTokens);
  cache.tokens = static_cast<int>(std::min<std::int64_t>(wanted, fitting));
  return {context, cache, survey.independent_rows};
}

}  // namespace myna
