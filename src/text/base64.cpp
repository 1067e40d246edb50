#include "text/base64.h"

#include <openssl/evp.h>

#include <algorithm>

#include "core/error.h"

namespace myna {
namespace {

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, 0);
  EVP_EncodeBlock(bytes_of(text), bytes_of(bytes), static_cast<int>(bytes.size()));
  return text;
}

std::string from_base64(std::string_view text) {
  const std::size_t padding = text.size() - std::min(text.size(), text.find('='));
  std::string bytes(text.size() / 4 * 3, 0);
  require(text.size() % 4 == 0 && padding <= 2 && (padding == 0 || text.ends_with('=')) &&
              EVP_DecodeBlock(bytes_of(bytes), bytes_of(text), static_cast<int>(text.size())) == std::ssize(bytes),
          "expected base64");
  bytes.resize(bytes.size() - padding);
  return bytes;
}

}  // namespace myna
