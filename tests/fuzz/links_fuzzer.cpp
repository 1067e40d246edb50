#include <string>
#include <vector>

#include "core/platform/memory_file.h"
#include "media/link_source.h"
#include "target.h"

namespace myna::fuzz {
namespace {

// Each link's bytes, as reads of at most `step` bytes give them.
std::vector<std::string> links_of(const MemoryFile& file, std::string_view container, std::size_t step) {
  LinkSource source(file.path(), 64);
  source.begin(container);
  std::vector<std::string> links;
  std::string buffer(step, '\0');
  do {
    std::string& link = links.emplace_back();
    while (const std::int64_t count = source.read(buffer)) link.append(buffer, 0, count);
    source.lacks_announced_bytes();
  } while (source.next_link());
  return links;
}

}  // namespace

void try_input(std::string_view input) {
  if (input.empty()) return;
  const MemoryFile file(input);
  for (const std::string_view container : {"flac", "mp3", "ogg", "wav"}) {
    const std::vector<std::string> links = links_of(file, container, 1 << 12);
    check(links == links_of(file, container, 61), "the size of the reads makes no difference");
    std::string joined;
    for (const std::string& link : links) joined += link;
    check(joined == input || input.find("WAVE") != std::string_view::npos,
          "only what follows a WAV's samples is left out");
  }
}

}  // namespace myna::fuzz
