#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/stored_tensor.h"
#include "formats/byte_reader.h"
#include "formats/model_file.h"

// The contents of model files, to pass to write_file_atomically or parse_model_file. Shapes are in PyTorch's order.
namespace myna::test {

using NamedTensors = std::map<std::string, StoredTensor>;
using Metadata = std::map<std::string, ModelFile::Value>;

// The defaults are those of the smallest model that has the real vocabulary and window.
struct WhisperCppHeader {
  std::int32_t n_vocab = 51865;
  std::int32_t n_audio_ctx = 1500, n_audio_state = 64, n_audio_head = 1, n_audio_layer = 1;
  std::int32_t n_text_ctx = 448, n_text_state = 64, n_text_head = 1, n_text_layer = 1;
  std::int32_t n_mels = 80;
  std::int32_t ftype = 2001;  // Version 2 of the block layouts; mostly F16.
};

template <class Value>
void append_raw(std::string& file, const Value& value) {
  file.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void append_i32(std::string& file, std::int64_t value) { append_raw(file, static_cast<std::int32_t>(value)); }

inline std::string_view data_of(const StoredTensor& tensor) { return as_text(tensor.bytes); }

inline std::string safetensors_file(std::string_view header, std::string_view data) {
  std::string file;
  append_raw(file, std::uint64_t{header.size()});
  return file.append(header).append(data);
}

inline std::string safetensors_file(const NamedTensors& tensors) {
  std::string header = R"({"__metadata__":{"format":"pt"})";
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    header +=
        fmt::format(R"(,"{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", name, traits(tensor.type).name,
                    fmt::join(tensor.shape, ","), data.size(), data.size() + tensor.bytes.size());
    data += data_of(tensor);
  }
  return safetensors_file(header + "}", data);
}

// Values take the types that llama.cpp expects: u32 for one integer, i32 in a list of them, and f32.
inline void append_gguf(std::string& file, std::int64_t value) { append_i32(file, value); }
inline void append_gguf(std::string& file, double value) { append_raw(file, static_cast<float>(value)); }

inline void append_gguf(std::string& file, const std::string& text) {
  append_raw(file, std::uint64_t{text.size()});
  file += text;
}

template <class Item>
void append_gguf(std::string& file, const std::vector<Item>& items) {
  constexpr int kI32 = 5, kF32 = 6, kString = 8;
  constexpr int kNumber = std::is_integral_v<Item> ? kI32 : kF32;
  append_i32(file, std::is_arithmetic_v<Item> ? kNumber : kString);
  append_raw(file, std::uint64_t{items.size()});
  for (const Item& item : items) append_gguf(file, item);
}

inline std::string gguf_header(std::uint64_t tensor_count, std::uint64_t key_count) {
  std::string file = "GGUF";
  append_i32(file, 3);
  append_raw(file, std::array{tensor_count, key_count});
  return file;
}

inline std::string gguf_file(const Metadata& metadata, const NamedTensors& tensors = {}) {
  constexpr std::array kTypeOfAlternative{4, 6, 8, 9, 9, 9};  // u32, f32, string and the three lists.
  const auto given = metadata.find("general.alignment");
  const std::size_t alignment = given == metadata.end() ? 32 : std::get<std::int64_t>(given->second);
  const auto pad = [&](std::string& bytes) { bytes.resize((bytes.size() + alignment - 1) / alignment * alignment); };

  std::string file = gguf_header(tensors.size(), metadata.size());
  for (const auto& [key, value] : metadata) {
    append_gguf(file, key);
    append_i32(file, kTypeOfAlternative.at(value.index()));
    std::visit([&](const auto& held) { append_gguf(file, held); }, value);
  }
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    append_gguf(file, name);
    append_i32(file, std::ssize(tensor.shape));
    for (const std::int64_t size : std::views::reverse(tensor.shape)) append_raw(file, size);
    append_i32(file, static_cast<int>(tensor.type));
    append_raw(file, std::uint64_t{data.size()});
    pad(data += data_of(tensor));
  }
  pad(file);
  return file + data;
}

inline std::string whisper_cpp_records(const NamedTensors& tensors) {
  std::string records;
  for (const auto& [name, tensor] : tensors) {
    append_i32(records, std::ssize(tensor.shape));
    append_i32(records, std::ssize(name));
    append_i32(records, static_cast<int>(tensor.type));
    for (const std::int64_t size : std::views::reverse(tensor.shape)) append_i32(records, size);
    records.append(name).append(data_of(tensor));
  }
  return records;
}

// The mel filter bank is all zeros.
inline std::string whisper_cpp_file(const WhisperCppHeader& header, const std::vector<std::string>& tokens,
                                    const NamedTensors& tensors) {
  constexpr int kFrequencyBins = 201;
  std::string file = "lmgg";
  append_raw(file, header);
  append_raw(file, std::array{header.n_mels, kFrequencyBins});
  file.append(sizeof(float) * header.n_mels * kFrequencyBins, '\0');
  append_i32(file, std::ssize(tokens));
  for (const std::string& token : tokens) {
    append_i32(file, std::ssize(token));
    file += token;
  }
  return file + whisper_cpp_records(tensors);
}

inline std::string whisper_cpp_silero_file(const NamedTensors& tensors) {
  constexpr std::string_view kKind = "silero-16k";
  std::string file = "lmgg";
  append_i32(file, kKind.size());
  file += kKind;
  append_raw(file, std::array{6, 2, 0, 512, 64});                                   // Version, window and context.
  append_raw(file, std::array{4, 129, 128, 3, 128, 64, 3, 64, 64, 3, 64, 128, 3});  // The encoder's layers.
  append_raw(file, std::array{128, 128, 128, 1});                                   // The LSTM and the output.
  return file + whisper_cpp_records(tensors);
}

}  // namespace myna::test
