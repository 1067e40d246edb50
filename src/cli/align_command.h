#pragma once

#include "cli/commands.h"

namespace myna::cli {

Command align_command();

}  // namespace myna::cli
