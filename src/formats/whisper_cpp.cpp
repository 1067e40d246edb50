// whisper.cpp's files are a header and then tensor records up to the end, with no index and no alignment.

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "core/error.h"
#include "formats/byte_reader.h"
#include "formats/excerpt.h"
#include "formats/readers.h"
#include "formats/whisper_cpp.h"

namespace myna {
namespace {

using namespace std::string_view_literals;

constexpr int kMaxSize = 1 << 20;  // Of any count or width in a header.
constexpr int kMaxGgmlRank = 4;
constexpr int kMaxNameBytes = 1024;
constexpr std::string_view kSileroMark = "\x0a\0\0\0silero-16k"sv;

// Version 1 differs from 2 in the scales of all but the 5-bit blocks, and version 0 in the order of nibbles too.
bool has_current_layout(ElementType type, int block_version) {
  const bool is_five_bit = type == ElementType::q5_0 || type == ElementType::q5_1;
  return !is_quantized(type) || block_version == kWhisperCppBlockVersion || (block_version == 1 && is_five_bit);
}

void read_tensor(ByteReader& reader, int block_version, ModelFile& file) {
  const int rank = reader.number_within(0, kMaxGgmlRank, "a tensor's rank");
  const int name_length = reader.number_within(1, kMaxNameBytes, "the length of a tensor's name");
  const int type_id = reader.number<int>("a tensor's type");
  std::vector<std::int64_t> shape(rank);
  for (std::int64_t& size : std::views::reverse(shape)) size = reader.number<int>("a tensor's shape");
  const std::string name(reader.text(name_length, "a tensor's name"));
  const std::string what = "tensor " + excerpt(name);

  const std::optional<ElementType> type = element_type_from_id(type_id);
  if (!type) fail("{}: {} has ggml's type {}, which Myna does not read", file.name, what, type_id);
  require(has_current_layout(*type, block_version),
          "{}: its {} blocks are of version {}, expected {}; quantize it again", file.name, traits(*type).name,
          block_version, kWhisperCppBlockVersion);

  StoredTensor tensor{.type = *type, .shape = std::move(shape)};
  tensor.bytes = reader.bytes(checked_byte_count(file, name, tensor), what);
  add_tensor(file, name, std::move(tensor));
}

std::vector<std::string> read_tokens(ByteReader& reader) {
  const int count = reader.number_within(0, kMaxSize, "the number of tokens");
  std::vector<std::string> tokens;
  tokens.reserve(std::min<std::size_t>(count, reader.rest().size()));
  for (int id = 0; id < count; ++id) {
    const int length = reader.number_within(0, kMaxNameBytes, "a token's length");
    tokens.emplace_back(reader.text(length, "a token"));
  }
  return tokens;
}

// Returns the version of the file's block layouts. The rest of ftype names the commonest tensor type, but each record
// gives its own.
int read_file_type(ByteReader& reader) { return reader.number_within(0, kMaxSize, "ftype") / 1000; }

void skip_mel_filters(ByteReader& reader) {
  const std::uint64_t filters = reader.number_within(0, kMaxSize, "the number of mel filters");
  const std::uint64_t bins = reader.number_within(0, kMaxSize, "the length of a mel filter");
  reader.bytes(filters * bins * sizeof(float), "the mel filter bank");
}

// This and the next return the version of the file's block layouts.
int read_whisper_header(ByteReader& reader, ModelFile& file) {
  file.metadata["format"] = std::string("whisper.cpp");
  for (const char* field : kWhisperCppSizes) {
    file.metadata[field] = std::int64_t{reader.number_within(1, kMaxSize, field)};
  }
  const int block_version = read_file_type(reader);
  skip_mel_filters(reader);
  file.metadata["tokens"] = read_tokens(reader);
  return block_version;
}

int read_parakeet_header(ByteReader& reader, ModelFile& file) {
  constexpr int kMaxDurations = 1024;
  file.metadata["format"] = std::string(kWhisperCppParakeet);
  const auto read_sizes = [&](std::span<const char* const> fields) {
    for (const char* field : fields)
      file.metadata[parakeet_key(field)] = std::int64_t{reader.number_within(1, kMaxSize, field)};
  };
  read_sizes(kParakeetSizes);
  const int block_version = read_file_type(reader);
  read_sizes(kParakeetLaterSizes);
  skip_mel_filters(reader);
  reader.bytes(reader.number_within(0, kMaxSize, "the length of the window") * sizeof(float), "the window");

  const std::int64_t count = file.integer(parakeet_key("n_tdt_durations"));
  require(count <= kMaxDurations, "{} is damaged: it has {} durations, expected at most {}", file.name, count,
          kMaxDurations);
  std::vector<std::int64_t> durations(count);
  for (std::int64_t& frames : durations) frames = reader.number<std::uint32_t>("a duration");
  file.metadata[parakeet_key("durations")] = std::move(durations);
  file.metadata[parakeet_key("tokens")] = read_tokens(reader);
  return block_version;
}

// Both kinds of file have the same magic number. A Parakeet file's sizes are followed by the shape of its mel filters,
// which repeats n_mels and follows from n_fft. At that place a Whisper file already has the filters' floats.
bool starts_parakeet_header(std::span<const std::byte> bytes) {
  constexpr std::size_t kFftSize = kParakeetSizes.size() + 1;
  constexpr std::size_t kFilterShape = kFftSize + kParakeetLaterSizes.size();
  std::array<int, kFilterShape + 2> fields{};
  if (bytes.size() < sizeof fields) return false;
  std::memcpy(fields.data(), bytes.data(), sizeof fields);
  return fields[kFilterShape] == fields[kParakeetSizes.size() - 1] &&
         fields[kFilterShape + 1] == fields[kFftSize] / 2 + 1;
}

// The tensors' shapes repeat all that this header says of the network.
void read_silero_header(ByteReader& reader, ModelFile& file) {
  file.metadata["format"] = std::string("whisper.cpp silero");
  reader.bytes(kSileroMark.size() + 3 * sizeof(int), "the version");
  reader.bytes(2 * sizeof(int), "the sizes of window and context");
  const std::uint64_t layers = reader.number_within(1, kMaxSize, "the number of layers");
  reader.bytes((3 * layers + 4) * sizeof(int), "the table of layers");
}

}  // namespace

void read_whisper_cpp(std::span<const std::byte> bytes, ModelFile& file) {
  ByteReader reader(bytes, file.name);
  reader.bytes(4, "the magic number");
  int block_version = kWhisperCppBlockVersion;
  if (as_text(reader.rest()).starts_with(kSileroMark)) {
    read_silero_header(reader, file);
  } else if (starts_parakeet_header(reader.rest())) {
    block_version = read_parakeet_header(reader, file);
  } else {
    block_version = read_whisper_header(reader, file);
  }
  while (!reader.rest().empty()) read_tensor(reader, block_version, file);
}

}  // namespace myna
