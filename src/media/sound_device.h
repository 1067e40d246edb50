#pragma once

#include <string>

namespace myna {

struct SoundDevice {
  int index = 0;
  std::string name;
  int channels = 0;
  int default_rate = 0;
  bool is_default = false;
};

}  // namespace myna
