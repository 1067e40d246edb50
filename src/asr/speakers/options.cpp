#include "asr/speakers/options.h"

#include "text/options/rules.h"

namespace myna {

std::optional<SpeakerCount> parse_speaker_count(std::string_view text) {
  if (lower_case(text) == "auto") return SpeakerCount();
  constexpr rule::Range kCount{1, SpeakerCount::kMost};
  const std::size_t dash = text.find('-');
  const std::optional<int> least = kCount.parse(text.substr(0, dash));
  const std::optional<int> most = dash == std::string_view::npos ? least : kCount.parse(text.substr(dash + 1));
  if (!least || !most || *least > *most) return std::nullopt;
  return SpeakerCount{*least, *most};
}

}  // namespace myna
