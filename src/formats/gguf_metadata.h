#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/model_file.h"

namespace myna {

enum class GgufType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, list, u64, i64, f64 };

// A value with the exact type that it, or each of its items, has in a file. llama.cpp refuses a key of another.
struct GgufValue {
  static GgufValue count(std::int64_t value) { return {GgufType::u32, value}; }
  static GgufValue number(double value) { return {GgufType::f32, value}; }
  static GgufValue flag(bool value) { return {GgufType::boolean, std::int64_t{value}}; }
  static GgufValue text(std::string_view value) { return {GgufType::string, std::string(value)}; }
  static GgufValue integers(std::vector<std::int64_t> items) { return {GgufType::i32, std::move(items)}; }
  static GgufValue numbers(std::vector<double> items) { return {GgufType::f32, std::move(items)}; }
  static GgufValue texts(std::vector<std::string> items) { return {GgufType::string, std::move(items)}; }

  bool operator==(const GgufValue&) const = default;

  GgufType type = GgufType::u32;
  ModelFile::Value value;
};

using GgufMetadata = std::map<std::string, GgufValue>;

// The keys of a GGUF file that `open_model_file` has opened, less those that describe its alignment and its parts.
GgufMetadata read_gguf_metadata(const ModelFile& file);

}  // namespace myna
