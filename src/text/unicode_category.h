#pragma once

#include <utf8proc.h>

namespace myna {

inline utf8proc_category_t unicode_category(char32_t character) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(character));
}

}  // namespace myna
