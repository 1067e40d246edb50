#include "server/transcription_hints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/ascii.h"

namespace myna::server {

TranscribeOptions read_hints(const Field& fields) {
  constexpr std::size_t kMostBytes = 64 << 10;
  const bool names_language =
      std::ranges::any_of(fields["language"].texts(), [](const std::string& name) { return !name.empty(); });
  TranscribeOptions options{.languages = fields[names_language ? "language" : "languages"].texts(),
                            .prompt = fields["prompt"] ? fields["prompt"].text(kMostBytes) : "",
                            .hotwords = fmt::format("{}", fmt::join(fields["keywords"].texts(), ", "))};
  fields["keywords"].expect(options.hotwords.size() <= kMostBytes, "at most 64 kB");
  std::erase_if(options.languages, [](const std::string& name) { return lower_case(name) == "auto"; });
  return options;
}

}  // namespace myna::server
