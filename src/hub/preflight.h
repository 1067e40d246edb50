#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/model_role.h"
#include "hub/downloader.h"

namespace myna {

// Decides from a model's small files and the headers of its `weights` whether downloading the weights is worthwhile.
// The small files are in the cache by now. A header that Myna cannot read is an error, and so is a model that Myna
// cannot run in `role`. Without a role the model may be wanted for something other than running, such as reading its
// tokenizer, so the latter is only a notice.
//
// It asks the engine's own loaders, and refuses nothing that they would load.
void check_before_download(Downloader& downloader, std::span<const std::string> weights, std::optional<ModelRole> role,
                           ModelRole found_role);

}  // namespace myna
