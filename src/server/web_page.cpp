#include "server/web_page.h"

#include <algorithm>
#include <array>

#include "embedded/web_files.h"
#include "formats/byte_reader.h"

namespace myna {
namespace {

// The page plays the user's own files through blob: URLs.
constexpr std::array kHeaders = std::to_array<WebHeader>({
    {.name = "Content-Security-Policy",
     .value = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
              "media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {.name = "X-Content-Type-Options", .value = "nosniff"},
    {.name = "Cache-Control", .value = "no-cache"},
});

}  // namespace

std::optional<WebFile> find_web_file(std::string_view path) {
  const auto* file = std::ranges::find(embedded::kWebFiles, path == "/" ? "/index.html" : path, &embedded::Entry::path);
  if (file == embedded::kWebFiles.end()) return std::nullopt;
  return WebFile{.media_type = file->media_type, .content = as_text(file->bytes())};
}

std::span<const WebHeader> web_headers() { return kHeaders; }

}  // namespace myna
