#include <cstring>

#include "blocks/block.h"
#include "core/error.h"

// The mirror of unpack.cpp, which explains the layouts. Each function writes its block's fields in file order.
namespace myna {
namespace {

template <int kCount>
using Bytes = std::array<std::uint8_t, kCount>;

class Fields {
 public:
  explicit Fields(std::byte* bytes) : next_(bytes) {}

  template <class T>
  void put(const T& value) {
    std::memcpy(next_, &value, sizeof value);
    next_ += sizeof value;
  }

 private:
  std::byte* next_;
};

template <int kLength, int kBits, int kRun, int kShift = 0>
void write_plane(Fields& fields, const Block& block) {
  constexpr int kPerByte = 8 / kBits;
  Bytes<kLength / kPerByte> plane{};
  for (int run = 0; run < kLength / kRun; ++run) {
    for (int i = 0; i < kRun; ++i) {
      const int bits = (block.codes[run * kRun + i] >> kShift) & ((1 << kBits) - 1);
      plane[run / kPerByte * kRun + i] |= bits << (run % kPerByte * kBits);
    }
  }
  fields.put(plane);
}

void pack_small(const BlockForm& form, const Block& block, Fields fields) {
  fields.put(block.scale);
  if (form.has_min) fields.put(block.min);
  if (form.bits == 5) write_plane<32, 1, 1, 4>(fields, block);
  write_plane<32, 4, 16>(fields, block);
}

void pack_q8_0(const Block& block, Fields fields) {
  fields.put(block.scale);
  Bytes<32> values{};
  for (int i = 0; i < 32; ++i) values[i] = block.codes[i] ^ 0x80U;
  fields.put(values);
}

void pack_q2_k(const Block& block, Fields fields) {
  Bytes<16> scales{};
  for (int g = 0; g < 16; ++g) scales[g] = block.group_scales[g] - 16 * block.group_mins[g];
  fields.put(scales);
  write_plane<256, 2, 32>(fields, block);
  fields.put(block.scale);
  fields.put(block.min);
}

void pack_q3_k(const Block& block, Fields fields) {
  write_plane<256, 1, 32, 2>(fields, block);
  write_plane<256, 2, 32>(fields, block);
  Bytes<12> scales{};
  for (int g = 0; g < 16; ++g) {
    const int scale = block.group_scales[g] + 32;
    scales[g % 8] |= (scale & 15) << (g / 8 * 4);
    scales[8 + g % 4] |= (scale >> 4) << (g / 4 * 2);
  }
  fields.put(scales);
  fields.put(block.scale);
}

void pack_q4_k_or_q5_k(const BlockForm& form, const Block& block, Fields fields) {
  fields.put(block.scale);
  fields.put(block.min);
  Bytes<12> scales{};
  for (int g = 0; g < 4; ++g) {
    const int late_scale = static_cast<std::uint8_t>(block.group_scales[g + 4]);
    const int late_min = -block.group_mins[g + 4];
    scales[g] = block.group_scales[g] + 64 * (late_scale >> 4);
    scales[g + 4] = -block.group_mins[g] + 64 * (late_min >> 4);
    scales[g + 8] = (late_scale & 15) + 16 * (late_min & 15);
  }
  fields.put(scales);
  if (form.bits == 5) write_plane<256, 1, 32, 4>(fields, block);
  write_plane<256, 4, 32>(fields, block);
}

void pack_q6_k(const Block& block, Fields fields) {
  write_plane<256, 4, 64>(fields, block);
  write_plane<256, 2, 32, 4>(fields, block);
  fields.put(block.group_scales);
  fields.put(block.scale);
}

void pack_iq4_xs(const Block& block, Fields fields) {
  std::uint16_t high = 0;
  std::uint32_t low = 0;
  for (int g = 0; g < 8; ++g) {
    const std::uint32_t scale = block.group_scales[g] + 32;
    high |= (scale >> 4) << (2 * g);
    low |= (scale & 15) << (4 * g);
  }
  fields.put(block.scale);
  fields.put(high);
  fields.put(low);
  write_plane<256, 4, 16>(fields, block);
}

// Returns the codes that remain.
template <int kBytes, int kDigits>
const std::uint8_t* write_digits(Fields& fields, const std::uint8_t* codes) {
  Bytes<kBytes> fractions{};
  for (int i = 0; i < kBytes; ++i) {
    int number = 0;
    for (int digit = 0; digit < 5; ++digit) number = 3 * number + (digit < kDigits ? codes[digit * kBytes + i] : 0);
    fractions[i] = (256 * number + 242) / 243;
  }
  fields.put(fractions);
  return codes + kBytes * kDigits;
}

void pack_tq1_0(const Block& block, Fields fields) {
  write_digits<4, 4>(fields, write_digits<16, 5>(fields, write_digits<32, 5>(fields, block.codes.data())));
  fields.put(block.scale);
}

void pack_tq2_0(const Block& block, Fields fields) {
  write_plane<256, 2, 32>(fields, block);
  fields.put(block.scale);
}

}  // namespace

void pack_block(ElementType type, const Block& block, std::byte* bytes) {
  const Fields fields(bytes);
  switch (type) {
    case ElementType::q4_0:
    case ElementType::q4_1:
    case ElementType::q5_0:
    case ElementType::iq4_nl:
    case ElementType::q5_1: return pack_small(block_form(type), block, fields);
    case ElementType::q8_0: return pack_q8_0(block, fields);
    case ElementType::q2_k: return pack_q2_k(block, fields);
    case ElementType::q3_k: return pack_q3_k(block, fields);
    case ElementType::q4_k:
    case ElementType::q5_k: return pack_q4_k_or_q5_k(block_form(type), block, fields);
    case ElementType::q6_k: return pack_q6_k(block, fields);
    case ElementType::iq4_xs: return pack_iq4_xs(block, fields);
    case ElementType::tq1_0: return pack_tq1_0(block, fields);
    case ElementType::tq2_0: return pack_tq2_0(block, fields);
    default: fail("{} blocks cannot be written", traits(type).name);
  }
}

}  // namespace myna
