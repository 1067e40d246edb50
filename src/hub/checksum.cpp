#include "hub/checksum.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <fstream>
#include <memory>
#include <utility>
#include <vector>

#include "core/error.h"
#include "hub/address.h"

namespace myna {

bool file_matches(const std::filesystem::path& path, const Blob& blob) {
  std::error_code absent;
  if (std::cmp_not_equal(std::filesystem::file_size(path, absent), blob.size)) return false;
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "cannot read {}", path.string());

  const bool in_git = is_sha1(blob.id);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require(hash && EVP_DigestInit(hash.get(), in_git ? EVP_sha1() : EVP_sha256()) == 1, "OpenSSL cannot compute hashes");
  if (in_git) {
    const std::string header = fmt::format("blob {}", blob.size);
    EVP_DigestUpdate(hash.get(), header.c_str(), header.size() + 1);  // With its zero byte.
  }
  for (std::vector<char> piece(1 << 18); file;) {
    file.read(piece.data(), std::ssize(piece));
    EVP_DigestUpdate(hash.get(), piece.data(), file.gcount());
  }
  std::vector<unsigned char> digest(EVP_MD_CTX_get_size(hash.get()));
  EVP_DigestFinal(hash.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, "")) == blob.id;
}

std::string sha256(std::string_view bytes) {
  std::vector<unsigned char> digest(EVP_MD_get_size(EVP_sha256()));
  const bool is_done = EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) == 1;
  require(is_done, "OpenSSL cannot compute hashes");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace myna
