#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/error.h"
#include "formats/byte_reader.h"

namespace myna {

struct ProtobufField {
  std::uint64_t number = 0;
  std::optional<std::int64_t> integer;
  std::span<const std::byte> bytes;  // Of any other kind of value: text, a message, a packed list or a float.
};

// Reads the fields of one untrusted message in turn. It never descends: an inner message needs a reader of its own.
class ProtobufReader {
 public:
  ProtobufReader(std::span<const std::byte> message, std::string_view file_name)
      : reader_(message, file_name), file_name_(file_name) {}

  bool done() const { return reader_.rest().empty(); }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = reader_.number<std::uint8_t>("an integer");
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    fail("{} is damaged: an integer is longer than 10 bytes", file_name_);
  }

  std::optional<ProtobufField> next() {
    enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };
    if (done()) return std::nullopt;
    const std::uint64_t tag = varint();
    const std::uint64_t number = tag >> 3;
    require(number != 0, "{} is damaged: a field has no number", file_name_);
    switch (tag & 7) {
      case kVarint: return ProtobufField{.number = number, .integer = static_cast<std::int64_t>(varint())};
      case kFixed64: return ProtobufField{.number = number, .bytes = reader_.bytes(8, "a field")};
      case kSized: return ProtobufField{.number = number, .bytes = reader_.bytes(varint(), "a field")};
      case kFixed32: return ProtobufField{.number = number, .bytes = reader_.bytes(4, "a field")};
      default: fail("{} is damaged: a field has the unknown wire type {}", file_name_, tag & 7);
    }
  }

 private:
  ByteReader reader_;
  std::string_view file_name_;
};

}  // namespace myna
