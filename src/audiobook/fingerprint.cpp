#include "audiobook/fingerprint.h"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <filesystem>
#include <set>
#include <string_view>

#include "runtime/loaded_models.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

class Digest {
 public:
  template <class... Values>
  void add(const Values&... values) {
    (add_text(fmt::format("{}", values)), ...);
  }

  // By its size and time, as reading gigabytes of weights would delay every start.
  void add_file(const fs::path& path) {
    if (std::error_code absent; !is_regular_file(path, absent)) return;
    add(canonical(path).string(), file_size(path), last_write_time(path).time_since_epoch().count());
  }

  std::string digits() const { return fmt::format("{:02x}", fmt::join(std::span(hash_).first<8>(), "")); }

 private:
  // Each value is hashed with the hash of those before it.
  void add_text(std::string_view text) {
    std::string bytes(hash_.begin(), hash_.end());
    bytes += text;
    SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), hash_.data());
  }

  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash_{};
};

// A model is a folder, or a file with perhaps its settings beside it.
std::set<fs::path> files_of(const fs::path& model) {
  if (!is_directory(model)) return {model, model.string() + ".json", fs::path(model).replace_extension()};
  std::set<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(model)) {
    if (file.extension() != ".part" && file.extension() != ".m4b") files.insert(file);
  }
  return files;
}

}  // namespace

std::string fingerprint_of(std::span<const ScriptEntry> script, const LoadedSpeechModel& model, SpeechOptions speech,
                           const AudioEncoderOptions& encoding) {
  Digest digest;
  digest.add(MYNA_VERSION, static_cast<int>(model.device.kind), static_cast<int>(model.precision()));
  for (const fs::path& file : files_of(model.path)) digest.add_file(file);
  for (const Option& option : speech_options(speech)) digest.add(option.name, option.value);
  digest.add(speech.lexicon ? speech.lexicon->source() : "");
  if (const auto& clone = speech.voice.clone) {
    digest.add(clone->speaker_vector, clone->codes, clone->transcript);
  }
  digest.add(encoding.rate, encoding.output_rate, encoding.bit_rate);
  for (const ScriptEntry& entry : script) digest.add(entry.text, entry.pause, entry.ends_passage);
  return digest.digits();
}

}  // namespace myna
