#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "formats/byte_reader.h"

namespace myna {

// The inverse of ByteReader. A number's type is always spelt out, since it is part of the format.
struct ByteWriter {
  template <class Number>
  void number(std::type_identity_t<Number> value) {
    bytes += as_text(std::as_bytes(std::span(&value, 1)));
  }

  template <class Length>
  void text(std::string_view value) {
    number<Length>(static_cast<Length>(value.size()));
    bytes += value;
  }

  void floats(std::span<const float> values) { bytes += as_text(std::as_bytes(values)); }

  std::string bytes;
};

}  // namespace myna
