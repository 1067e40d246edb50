#include "tts/voice_file.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/files.h"
#include "core/mapped_file.h"
#include "formats/json_file.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "myna-voice";
constexpr int kVersion = 1;
constexpr std::size_t kCodebooks = 16;
constexpr std::uintmax_t kMostBytes = 1 << 20;  // Ten times what a minute's clip needs.

bool is_float(const Json& value) {
  return value.is_number() && std::abs(value.get<double>()) <= std::numeric_limits<float>::max();
}

bool is_code(const Json& value) { return value.is_number_unsigned() && value.get<std::uint64_t>() <= 0xFFFF; }

bool is_array_of(const Json& value, bool (*test)(const Json&)) {
  return value.is_array() && std::ranges::all_of(value, test);
}

}  // namespace

ClonedVoice read_voice_file(const std::filesystem::path& path) {
  const auto expect = [&](bool holds, std::string_view what) {
    require(holds, "{}: expected {}", path.string(), what);
  };
  expect(MappedFile(path).bytes().size() <= kMostBytes, "a voice file of at most 1 MB");
  Json file = read_json_file(path);
  expect(file.is_object() && file["format"] == kFormat && file["version"].is_number_unsigned(), "a voice file");
  require(file["version"] == kVersion, "{}: expected a voice file of version {}, found {}; a newer Myna may read it",
          path.string(), kVersion, file["version"].get<std::uint64_t>());

  const Json &vector = file["speaker_vector"], &codes = file["codes"], &transcript = file["transcript"];
  expect(is_array_of(vector, is_float) && !vector.empty(), "a speaker_vector of numbers");
  expect(is_array_of(codes, is_code) && codes.size() % kCodebooks == 0, "codes in frames of 16 small integers");
  expect(transcript.is_string() && transcript.get<std::string>().empty() == codes.empty(),
         "both a transcript and codes, or neither");
  return {.speaker_vector = vector.get<std::vector<float>>(),
          .codes = codes.get<std::vector<int>>(),
          .transcript = transcript.get<std::string>()};
}

void write_voice_file(const std::filesystem::path& path, const ClonedVoice& voice) {
  const Json file = {{"format", kFormat},
                     {"version", kVersion},
                     {"speaker_vector", voice.speaker_vector},
                     {"codes", voice.codes},
                     {"transcript", valid_utf8(voice.transcript)}};
  write_file_atomically(path, file.dump() + '\n');
}

}  // namespace myna
