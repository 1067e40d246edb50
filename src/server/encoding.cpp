#include "server/encoding.h"

#include <openssl/evp.h>

#include <algorithm>
#include <random>

#include "core/error.h"

namespace myna::server {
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

std::string new_id(std::string_view prefix) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  constexpr int kLength = 24;
  thread_local std::mt19937_64 random(std::uint64_t{std::random_device()()} << 32 | std::random_device()());
  std::string id(prefix);
  for (int i = 0; i < kLength; ++i) id += kLetters[random() % kLetters.size()];
  return id;
}

}  // namespace myna::server
