#include "server/realtime/client_secrets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "server/api_error.h"

namespace myna::server::realtime {
namespace {

constexpr std::string_view kPrefix = "ek_myna_";  // Clients know an ephemeral key by its first three letters.

std::string random_secret() {
  std::array<unsigned char, 24> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) throw std::runtime_error("the system gives no random bytes");
  return fmt::format("{}{:02x}", kPrefix, fmt::join(bytes, ""));
}

std::string hash_of(std::string_view secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  return {digest.begin(), digest.end()};
}

}  // namespace

std::string ClientSecrets::issue(Grant grant, std::chrono::seconds lifetime) {
  const Clock::time_point now = Clock::now();
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [now](const auto& entry) { return entry.second.expiry <= now; });
  std::size_t count = 1;
  std::size_t bytes = grant.settings.size();
  for (const auto& [hash, entry] : entries_) {
    if (entry.grant.owner != grant.owner) continue;
    ++count;
    bytes += entry.grant.settings.size();
  }
  if (count > kMostSecrets || bytes > kMostBytes) {
    throw ApiError(429,
                   fmt::format("a key may have {} client secrets at once, with {} MiB of settings; let some expire",
                               kMostSecrets, kMostBytes >> 20),
                   "too_many_client_secrets");
  }
  std::string secret = random_secret();
  entries_[hash_of(secret)] = {std::move(grant), now + lifetime};
  return secret;
}

std::optional<Grant> ClientSecrets::redeem(std::string_view key) {
  if (!key.starts_with(kPrefix)) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(hash_of(key));
  if (found == entries_.end() || found->second.expiry <= Clock::now()) {
    throw ApiError(401, "the client secret is unknown or has expired", "invalid_api_key");
  }
  return found->second.grant;
}

}  // namespace myna::server::realtime
