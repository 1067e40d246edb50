#include "formats/model_header.h"

#include <algorithm>

#include "formats/byte_reader.h"
#include "formats/readers.h"

namespace myna {

std::optional<ModelFile> read_model_header(const RangeReader& read, std::int64_t file_size, const std::string& name) {
  // Most safetensors headers fit in the first piece. A GGUF header holds the vocabulary, and takes up to about 16 MB.
  constexpr std::int64_t kFirstBytes = 256 << 10, kMostBytes = 64 << 20;
  std::string start;
  for (std::int64_t wanted = kFirstBytes; wanted <= kMostBytes; wanted *= 2) {
    const std::int64_t end = std::min(wanted, file_size);
    if (end > std::ssize(start)) start += read(std::ssize(start), end - std::ssize(start));
    try {
      return read_any_format(std::as_bytes(std::span(start)), name, ReadExtent::header);
    } catch (const CutOffError&) {
      if (end == file_size) throw;
    }
  }
  return std::nullopt;
}

}  // namespace myna
