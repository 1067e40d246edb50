#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capi/errors.h"
#include "text/utf8.h"

// Checks and copies what a caller passes. `name` is the argument's, for the message.
namespace myna::capi {

template <class T>
T& required(T* pointer, std::string_view name) {
  require_argument(pointer != nullptr, "expected {}, found NULL", name);
  return *pointer;
}

template <class T>
std::span<T> array_of(T* first, std::size_t count, std::string_view name) {
  require_argument(first != nullptr || count == 0, "expected {} {}, found NULL", count, name);
  return {first, count};
}

inline std::string required_text(const char* text, std::string_view name) {
  require_argument(is_valid_utf8(&required(text, name)), "expected {} in UTF-8", name);
  return text;
}

inline std::vector<std::string> texts_of(const char* const* texts, std::size_t count, std::string_view name) {
  std::vector<std::string> copies;
  for (const char* text : array_of(texts, count, name)) copies.push_back(required_text(text, name));
  return copies;
}

// The caller's version of a struct, laid over the defaults. It may be shorter than ours, or longer.
template <class Struct>
Struct read_struct(const Struct* given, Struct defaults, std::string_view name) {
  constexpr std::size_t kLargest = 4096;  // More is no later version, but a struct that was never initialized.
  if (given == nullptr) return defaults;
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  std::size_t size = 0;
  std::memcpy(&size, bytes, sizeof size);
  require_argument(size > 0 && size <= kLargest && size % alignof(Struct) == 0,
                   "expected the size of {} in its first field, found {}", name, size);
  const std::size_t known = std::min(size, sizeof defaults);
  require_argument(std::all_of(bytes + known, bytes + size, [](unsigned char byte) { return byte == 0; }),
                   "{} sets a field that Myna {} lacks", name, myna_version());
  std::memcpy(&defaults, bytes, known);
  return defaults;
}

// The body of an _init function.
template <class Struct>
void init_struct(Struct* place, std::size_t size, Struct defaults) {
  if (place == nullptr || size < sizeof size) return;
  defaults.size = size;
  std::memset(place, 0, size);
  std::memcpy(place, &defaults, std::min(size, sizeof defaults));
}

}  // namespace myna::capi
