#include <vector>

#include "model_checks.h"
#include "support/model_writers.h"
#include "target.h"

namespace myna::fuzz {

// An input with a line break is also taken as a header and data, since few mutations leave the header's length true.
void try_input(std::string_view input) {
  checked_model_file(input);
  const std::size_t header_end = input.find('\n');
  if (header_end == std::string_view::npos) return;
  const std::string file = test::safetensors_file(input.substr(0, header_end), input.substr(header_end + 1));
  const std::vector<char> exact(file.begin(), file.end());  // With no spare room, in which a stray read would hide.
  checked_model_file({exact.data(), exact.size()});
}

}  // namespace myna::fuzz
