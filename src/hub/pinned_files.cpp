#include "hub/pinned_files.h"

#include <fmt/format.h>

#include "core/environment.h"

namespace myna {
namespace {

// ModelScope's own client reads the same variable, and builds the same address.
std::string modelscope_url(const Address& address, std::string_view revision) {
  std::string site = variable({"MODELSCOPE_DOMAIN"}).value_or("www.modelscope.cn");
  if (site.find("://") == std::string::npos) site.insert(0, "https://");
  if (site.ends_with('/')) site.pop_back();
  return fmt::format("{}/api/v1/models/{}/repo?Revision={}&FilePath={}", site, address.repository, revision,
                     address.file);
}

}  // namespace

std::optional<PinnedFile> pinned_file_of(const Address& address) {
  const std::optional<Address> campplus = Address::parse(kCampPlusAddress);
  if (!campplus || address.repository != campplus->repository || !address.revision.empty()) return std::nullopt;
  return PinnedFile{
      .name = campplus->file,
      .commit = "73001f7ab0bbf7a18739f6e0a48bc1bc74f7a271",
      .blob = {.id = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199", .size = 28'044'640},
      .url = modelscope_url(*campplus, "v1.0.0")};
}

}  // namespace myna
