#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// A codec's codes, [frames, codebooks], as the bytes of NumPy's .npy file.
namespace myna {

// In 32-bit integers.
std::string codes_to_npy(std::span<const int> codes, int codebooks);

// Takes integers of any size, sign and byte order, in C or Fortran order, and a batch of one. Throws if a code is not
// below `codebook_size`.
std::vector<int> codes_from_npy(std::string_view bytes, int codebooks, int codebook_size);

}  // namespace myna
