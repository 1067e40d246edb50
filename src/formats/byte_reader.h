#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

#include "core/error.h"

namespace myna {

static_assert(std::endian::native == std::endian::little, "Model files are little-endian, and are used in place.");

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// A file, or the part of it that is at hand, ends too early.
class CutOffError : public Error {
 public:
  using Error::Error;
};

// Reads an untrusted file from front to back, and never past its end. `what` names the part being read, for errors.
class ByteReader {
 public:
  ByteReader(std::span<const std::byte> bytes, std::string_view file_name) : rest_(bytes), file_name_(file_name) {}

  std::span<const std::byte> rest() const { return rest_; }

  std::span<const std::byte> bytes(std::uint64_t count, std::string_view what) {
    if (count > rest_.size()) [[unlikely]] {
      throw CutOffError(
          fmt::format("{} is cut off: {} needs {} bytes, but {} remain", file_name_, what, count, rest_.size()));
    }
    const std::span<const std::byte> taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  std::string_view text(std::uint64_t length, std::string_view what) { return as_text(bytes(length, what)); }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Number number(std::string_view what) {
    Number value{};
    std::memcpy(&value, bytes(sizeof value, what).data(), sizeof value);
    return value;
  }

  template <class Number>
  Number number_within(Number low, Number high, std::string_view what) {
    const auto value = number<Number>(what);
    require(low <= value && value <= high, "{} is damaged: {} is {}, expected {} to {}", file_name_, what, value, low,
            high);
    return value;
  }

 private:
  std::span<const std::byte> rest_;
  std::string_view file_name_;
};

}  // namespace myna
