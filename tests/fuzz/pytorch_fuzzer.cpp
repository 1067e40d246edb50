#include <vector>

#include "model_checks.h"
#include "target.h"

namespace myna::fuzz {

// The seeds in the old format let mutations of a pickle through, since no length is stated before it.
void try_input(std::string_view input) {
  const std::vector<char> exact(input.begin(), input.end());  // With no spare room, in which a stray read would hide.
  checked_model_file({exact.data(), exact.size()});
}

}  // namespace myna::fuzz
