#include "llm/models/fingerprint.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/byte_reader.h"
#include "formats/scaled_tensor.h"
#include "llm/models/adapter.h"

namespace myna {
namespace {

// FNV-1a, since std::hash differs between libraries.
struct StableHash {
  void add(std::string_view bytes) {
    for (const unsigned char byte : bytes) value = (value ^ byte) * 0x100000001B3;
  }

  // Training or rounding a tensor anew changes nearly all of its bytes, so a short sample of each is enough.
  void add(const ModelFile& file) {
    constexpr std::size_t kSampleBytes = 256;
    for (const auto& [name, tensor] : file.tensors) {
      const std::span<const std::byte> bytes = tensor.scaled ? tensor.scaled->codes : tensor.bytes;
      const std::size_t size = std::min(kSampleBytes, bytes.size());
      add(fmt::format("{} {}", name, bytes.size()));
      add(as_text(bytes.subspan((bytes.size() - size) / 2, size)));
      file.release(tensor);
    }
  }

  std::uint64_t value = 0xCBF29CE484222325;
};

}  // namespace

std::uint64_t fingerprint_of(Ops& ops, const ModelFile& file, const LanguageNetwork& network,
                             const LoadOptions& options) {
  StableHash hash;
  hash.add(file);
  for (const Rotary& rotary : network.stack.rotaries)
    hash.add(fmt::format("{:.4g} {:.4g}", rotary.scale, fmt::join(ops.download(rotary.frequencies), " ")));
  for (const AdapterFile& adapter : options.adapters) hash.add(LoraAdapter(adapter).file());
  for (const auto& [path, scale] : options.control.files) {
    hash.add(open_model_file(path));
    hash.add(fmt::format("{} {} {}", scale, options.control.layers.first, options.control.layers.last));
  }
  return hash.value;
}

}  // namespace myna
