#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "llm/models/language_model.h"
#include "text/sampling/constraint.h"
#include "text/sampling/sampler.h"

namespace myna {

class PrefixCache;

struct GenerationOptions {
  SamplingOptions sampling;
  ConstraintOptions constraint;
  int max_tokens = std::numeric_limits<int>::max();
  std::vector<std::string> stop;
  int min_indent = 0;                 // The text ends before a later line that starts with fewer spaces and tabs.
  double line_deadline = 0;           // Unless 0, it ends with the first line break this many seconds after it began.
  bool ignore_end = false;            // End tokens end nothing, as a benchmark needs.
  bool spell_control_tokens = false;  // For a parser of replies. The token that ends the text is never spelled.
  int top_log_probabilities = -1;     // Alternatives to report with each token's log probability. -1: report neither.
  bool report_tokens = false;         // A job then passes the tokens on even without their log probabilities.
  bool report_progress = false;       // A job then sends an update whenever more of the prompt has been read.

  // Texts share cached prefixes only with texts of the same owner, such as an API key. Otherwise the count of cached
  // tokens, or the time to the first token, would tell one owner what another has sent.
  int owner = 0;
  bool reuse_prefix = true;  // If not, the whole prompt is read again. The text is the same either way.

  std::vector<float> adapter_scales;  // One for each of the model's adapters, or none for those it was loaded with.

  // Texts that name the same request, such as the choices of one answer, have one share of the streams and rows
  // between them. With null, a text is a request of its own.
  const void* request = nullptr;
};

inline constexpr std::tuple kGenerationFields{
    field("max_tokens", &GenerationOptions::max_tokens, rule::Range{1, rule::kUnlimited},
          "The most tokens to generate, if the context has room"),
    field("stop", &GenerationOptions::stop, rule::Each{rule::Text{1024}, 64}, "End before this text")};

struct GeneratedToken {
  int id = 0;
  float log_probability = 0;
  std::vector<TokenLogProbability> top;
};

struct GenerationOutput {
  std::string text;  // Valid UTF-8. It may lag the tokens, while what they spell could become a stop string.
  std::vector<GeneratedToken> tokens;
};

enum class FinishReason : std::uint8_t { unfinished, end_token, stop_string, max_tokens, context_full, failed };

struct GenerationUsage {
  int prompt_tokens = 0;
  int cached_tokens = 0;  // Those of the prompt that an earlier text had already computed.
  int read_tokens = 0;    // Of the prompt so far, the cached ones included.
  int generated_tokens = 0;
  int passes = 0;  // Of the model, that the text has had rows in.
  int drafts = 0;  // Those of the passes that checked a draft.
  int drafted_tokens = 0;
  int accepted_tokens = 0;        // Of those drafted.
  double prompt_seconds = 0;      // Until the first token.
  double generation_seconds = 0;  // From the first token to the last.
};

// One text on its way through a Generator. Dropping the last reference cancels it.
class Generation {
 public:
  virtual ~Generation() = default;

  virtual GenerationOutput take_output() = 0;  // What has come since the last call. Throws why, if it has failed.
  virtual FinishReason finish_reason() const = 0;
  virtual const GenerationUsage& usage() const = 0;
  virtual std::string_view stop_string() const { return {}; }  // The one that ended the text, if any did.

  bool done() const { return finish_reason() != FinishReason::unfinished; }
};

// Speculation changes only the speed, never the text.
struct GeneratorOptions {
  int cached_texts() const { return reuse_prefixes ? std::max(12, streams + streams / 2) : 0; }

  int context = 0;       // Tokens in one text. 0: the model's limit, or as many as fit in free memory.
  int streams = 8;       // Texts that are generated at once. More wait their turn.
  int cache_tokens = 0;  // For all texts, and at least one context. 0: as many as the streams need and memory holds.
  CacheType cache_type = CacheType::f16;
  bool reuse_prefixes = true;

  // A prompt is read in steps of about this long, so that a newcomer need not wait. With zero, no clock is read.
  std::chrono::milliseconds step_time{};

  // A model that has a head drafts with it, whatever these say, unless `max_draft` is 0.
  bool ngram_drafts = true;                    // Guess that the text goes on as it did earlier.
  const LanguageModel* draft_model = nullptr;  // Guesses where there is no such match. It has the same tokens.
  int max_draft = 16;
  bool times_drafts = true;  // If not, their lengths follow assumed costs, and so are the same in every run.
};

// Generates any number of texts together: each step takes a token of each, and a chunk of any new prompts.
class Generator {
 public:
  // `ops` and the models outlive the generator and its generations.
  Generator(Ops& ops, const LanguageModel& model, const GeneratorOptions& options = {});
  ~Generator();

  int context() const;

  // Throws if the options are invalid, or the prompt is empty or leaves no room in the context.
  std::shared_ptr<Generation> start(std::vector<int> prompt, const GenerationOptions& options);

  bool step();  // A short piece of work. False if there was none.

  // The same, but long prompts wait. It is for a caller with more urgent work of its own to do between steps.
  bool step_without_long_prompts();

  PrefixCache& prefixes();  // The states of its recent texts, which state_file.h saves and loads.

 private:
  class Scheduler;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace myna
