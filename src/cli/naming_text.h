#pragma once

#include <string_view>

#include "documents/document.h"

namespace myna::cli {

[[noreturn]] inline void refuse_encoding(std::string_view name, std::string_view cause) {
  fail("{} {}; save it as UTF-8, or name its encoding with --encoding, such as windows-1252", name, cause);
}

// The result of `work`, which reads a text or a document. Its errors follow the name of that input.
template <class Work>
auto naming_text(std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const EncodingError& error) {
    refuse_encoding(name, error.what());
  } catch (const Error& error) {
    fail("{} {}", name, error.what());
  }
}

}  // namespace myna::cli
