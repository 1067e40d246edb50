#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "text/sampling/sampling_options.h"
#include "text/sampling/shortlist.h"

namespace myna {

enum class TokenSource : std::uint8_t { prompt, generated };

struct TokenLogProbability {
  int token;
  float log_probability;
};

// Chooses the tokens of one generation. A choice depends only on the seed, the accepted tokens, the logits and the
// mask. Calling `sample` twice, or for a position that is then thrown away, changes nothing that follows: the rules
// that learn do so in `accept`, from the last sample before it.
class Sampler {
 public:
  // Under the model's own distribution, before any mask or rule. With `post_sampling_probs`, under the distribution
  // that the last `sample` drew from.
  struct LogProbabilities {
    float chosen;
    std::span<const TokenLogProbability> top;  // Likeliest first. Valid until the next call.
  };

  // `pieces` holds each token's bytes by id, and outlives the sampler. The options are validated.
  Sampler(const SamplingOptions& options, std::span<const std::string> pieces);
  Sampler(Sampler&&) noexcept;
  Sampler& operator=(Sampler&&) noexcept;
  ~Sampler();

  // To be told every token in order, those that `sample` gave included.
  void accept(int token, TokenSource source = TokenSource::generated);

  // Bit t % 32 of word t / 32 of `mask` allows token t. Tokens past its end are banned, but an empty mask allows all.
  // A NaN, or a row with no token left, is an error.
  int sample(std::span<const float> logits, std::span<const std::uint32_t> mask = {});

  LogProbabilities log_probabilities(std::span<const float> logits, int chosen, int top_count);

  // For the token that follows `ahead` more generated ones. `may_mask` says whether there could be a mask by then.
  ShortlistRequest request(int ahead, bool may_mask) const;

  // The token that the whole row would give, or none if the shortlist, which answers this token's request, leaves any
  // doubt.
  std::optional<int> sample_listed(const Shortlist& shortlist, std::span<const std::uint32_t> mask);

  // These equal the whole row's up to rounding. `chosen` came from the shortlist, which has at least `top_count`
  // tokens.
  LogProbabilities listed_log_probabilities(const Shortlist& shortlist, int chosen, int top_count);

 private:
  class Chain;
  std::unique_ptr<Chain> chain_;
};

}  // namespace myna
