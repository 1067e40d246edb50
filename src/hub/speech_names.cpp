#include "hub/speech_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "core/ascii.h"
#include "hub/gguf_names.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr auto kAbsent = std::string_view::npos;

bool is_gguf_with(std::string_view file, std::string_view word) {
  const std::string name = lower_case(fs::path(file).filename().string());
  return name.ends_with(".gguf") && name.find(word) != kAbsent;
}

}  // namespace

std::optional<Address> piper_address(std::string_view name) {
  constexpr auto kQualities = std::to_array<std::string_view>({"x_low", "low", "medium", "high"});
  const std::size_t region = name.find('_'), first = name.find('-'), last = name.rfind('-');
  if (region >= first || first == last || name.find_first_of("/:@.") != kAbsent) return std::nullopt;
  const std::string_view quality = name.substr(last + 1);
  if (std::ranges::count(kQualities, quality) == 0) return std::nullopt;
  return Address::parse(fmt::format("rhasspy/piper-voices:{}/{}/{}/{}/{}.onnx", name.substr(0, region),
                                    name.substr(0, first), name.substr(first + 1, last - first - 1), quality, name));
}

std::string piper_name(const Address& address) {
  const std::string name = fs::path(address.file).stem();
  const std::optional<Address> named = piper_address(name);
  return named && named->text() == address.text() ? name : "";
}

std::string kokoro_voice_address(std::string_view voice) {
  return fmt::format("{}:voices/{}.bin", kKokoroRepository, voice);
}

bool is_kokoro_voice(std::string_view file) { return file.starts_with("voices/") && file.ends_with(".bin"); }

bool is_codec_gguf(std::string_view file) { return is_gguf_with(file, "tokenizer"); }

bool is_talker_gguf(std::string_view file) {
  return (is_gguf_with(file, "qwen3-tts") || is_gguf_with(file, "qwen-talker")) && !is_codec_gguf(file);
}

std::string codec_beside(std::span<const std::string> files, const std::string& talker) {
  std::vector<std::string> codecs;
  for (const std::string& file : files) {
    if (is_codec_gguf(file) && fs::path(file).parent_path() == fs::path(talker).parent_path()) codecs.push_back(file);
  }
  for (const std::string_view tag : {"f32", "f16", "bf16", "q8_0"}) {
    if (std::string codec = choose_gguf(codecs, tag); !codec.empty()) return codec;
  }
  return choose_gguf(codecs, "");
}

}  // namespace myna
