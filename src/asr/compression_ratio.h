#pragma once

#include <string_view>

namespace myna {

// Bytes before zlib over bytes after. Prose stays under about 2, and loops go far above.
float compression_ratio(std::string_view text);

}  // namespace myna
