#include "hub/diarization_names.h"

#include <algorithm>
#include <array>

#include "core/ascii.h"

namespace myna {

bool is_diarization_name(const Address& address) {
  const std::string name = lower_case(address.repository);
  return name.find("pyannote") != std::string::npos || name.find("campplus") != std::string::npos;
}

bool is_checkpoint_file(std::string_view file) {
  constexpr std::array kEndings{".safetensors", ".onnx", ".bin", ".pt", ".pth", ".ckpt"};
  return std::ranges::any_of(kEndings, [&](const char* ending) { return file.ends_with(ending); });
}

}  // namespace myna
