#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hub/address.h"
#include "hub/checksum.h"

namespace myna {

// A model that its makers publish somewhere other than the hub. All that the hub would tell about it is stated here,
// so it is verified and cached as a repository of one file.
struct PinnedFile {
  std::string name;
  std::string commit;
  Blob blob;
  std::string url;
};

inline constexpr std::string_view kCampPlusAddress =
    "iic/speech_campplus_sv_zh_en_16k-common_advanced:campplus_cn_en_common.pt";

// The file that stands for this address's repository, if it is not to be looked for on the hub.
std::optional<PinnedFile> pinned_file_of(const Address& address);

}  // namespace myna
