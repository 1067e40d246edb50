#pragma once

#include <ctime>

#include "text/jinja/syntax.h"

namespace myna::jinja {

// Needs a Budget on this thread. `variables` have strings for keys.
Text run(const Program& program, const Entries& variables, std::time_t now);

}  // namespace myna::jinja
