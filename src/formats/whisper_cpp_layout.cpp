#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/error.h"
#include "formats/byte_writer.h"
#include "formats/tensor_file_writer.h"
#include "formats/whisper_cpp.h"

namespace myna {

int whisper_cpp_file_type(ElementType type) {
  using enum ElementType;
  // clang-format off
  constexpr auto kNumbers = std::to_array<std::pair<ElementType, int>>({
      {f32, 0}, {f16, 1}, {q4_0, 2}, {q4_1, 3}, {q8_0, 7}, {q5_0, 8}, {q5_1, 9},
      {q2_k, 10}, {q3_k, 11}, {q4_k, 12}, {q5_k, 13}, {q6_k, 14},
  });
  // clang-format on
  for (const auto& [known, number] : kNumbers) {
    if (known == type) return is_quantized(type) ? 1000 * kWhisperCppBlockVersion + number : number;
  }
  fail("a whisper.cpp file cannot hold {}, only F32, F16, Q8_0, Q4_0 to Q5_1 and the K types", traits(type).name);
}

FileLayout whisper_cpp_layout(const WhisperCppHeader& header, std::span<const TensorHeader> tensors) {
  ByteWriter start{"lmgg"};
  for (const int size : header.sizes) start.number<int>(size);
  start.number<int>(header.file_type);
  for (const int size : header.later_sizes) start.number<int>(size);
  const int mel_bands = header.sizes.back();
  start.number<int>(mel_bands);
  start.number<int>(static_cast<int>(header.mel_filters.size()) / mel_bands);
  start.floats(header.mel_filters);
  if (!header.later_sizes.empty()) {
    start.number<int>(static_cast<int>(header.window.size()));
    start.floats(header.window);
    for (const std::int64_t frames : header.durations) start.number<std::uint32_t>(static_cast<std::uint32_t>(frames));
  }
  start.number<int>(static_cast<int>(header.tokens.size()));
  for (const std::string& token : header.tokens) start.text<int>(token);

  FileLayout layout{.sections = {{std::move(start.bytes)}}};
  for (const TensorHeader& tensor : tensors) {
    ByteWriter record;
    record.number<int>(static_cast<int>(tensor.shape.size()));
    record.number<int>(static_cast<int>(tensor.name.size()));
    record.number<int>(static_cast<int>(tensor.type));
    for (const std::int64_t size : std::views::reverse(tensor.shape)) record.number<int>(static_cast<int>(size));
    layout.sections.push_back({record.bytes + tensor.name, tensor.bytes()});
  }
  return layout;
}

}  // namespace myna
