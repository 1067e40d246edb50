#include <cstring>

#include "blocks/block.h"
#include "core/error.h"

// The layouts of ggml's blocks. Each function reads its block's fields in file order.
namespace myna {
namespace {

class Fields {
 public:
  explicit Fields(const std::byte* bytes) : next_(bytes) {}

  template <class T>
  T take() {
    T value;
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
    return value;
  }

  std::uint16_t f16() { return take<std::uint16_t>(); }

  template <int kCount>
  std::array<std::uint8_t, kCount> bytes() {
    return take<std::array<std::uint8_t, kCount>>();
  }

 private:
  const std::byte* next_;
};

// Reads a plane of kBits bits for each of kLength codes, and puts them at bit kShift. Each run of kRun bytes holds
// kRun consecutive codes in its lowest bits, the next kRun in the bits above, and so on.
template <int kLength, int kBits, int kRun, int kShift = 0>
void read_plane(Fields& fields, Block& block) {
  constexpr int kPerByte = 8 / kBits;
  const auto plane = fields.bytes<kLength / kPerByte>();
  for (int run = 0; run < kLength / kRun; ++run) {
    for (int i = 0; i < kRun; ++i) {
      const int bits = (plane[run / kPerByte * kRun + i] >> (run % kPerByte * kBits)) & ((1 << kBits) - 1);
      block.codes[run * kRun + i] |= bits << kShift;
    }
  }
}

void unpack_small(const BlockForm& form, Fields fields, Block& block) {
  std::memset(block.codes.data(), 0, 32);
  block.scale = fields.f16();
  if (form.has_min) block.min = fields.f16();
  if (form.bits == 5) read_plane<32, 1, 1, 4>(fields, block);
  read_plane<32, 4, 16>(fields, block);
}

void unpack_q8_0(Fields fields, Block& block) {
  block.scale = fields.f16();
  const auto values = fields.bytes<32>();
  for (int i = 0; i < 32; ++i) block.codes[i] = values[i] ^ 0x80U;
}

void unpack_q2_k(Fields fields, Block& block) {
  block.codes = {};
  const auto scales = fields.bytes<16>();
  for (int g = 0; g < 16; ++g) {
    block.group_scales[g] = static_cast<std::int8_t>(scales[g] & 15);
    block.group_mins[g] = static_cast<std::int8_t>(-(scales[g] >> 4));
  }
  read_plane<256, 2, 32>(fields, block);
  block.scale = fields.f16();
  block.min = fields.f16();
}

void unpack_q3_k(Fields fields, Block& block) {
  block.codes = {};
  read_plane<256, 1, 32, 2>(fields, block);
  read_plane<256, 2, 32>(fields, block);
  const auto scales = fields.bytes<12>();
  for (int g = 0; g < 16; ++g) {
    const int low = (scales[g % 8] >> (g / 8 * 4)) & 15;
    const int high = (scales[8 + g % 4] >> (g / 4 * 2)) & 3;
    block.group_scales[g] = static_cast<std::int8_t>(low + 16 * high - 32);
  }
  block.scale = fields.f16();
}

void unpack_q4_k_or_q5_k(const BlockForm& form, Fields fields, Block& block) {
  block.codes = {};
  block.scale = fields.f16();
  block.min = fields.f16();
  // Six bits each. The last four groups keep their top two bits above those of the first four.
  const auto scales = fields.bytes<12>();
  for (int g = 0; g < 4; ++g) {
    block.group_scales[g] = static_cast<std::int8_t>(scales[g] & 63);
    block.group_mins[g] = static_cast<std::int8_t>(-(scales[g + 4] & 63));
    block.group_scales[g + 4] = static_cast<std::int8_t>((scales[g + 8] & 15) + 16 * (scales[g] >> 6));
    block.group_mins[g + 4] = static_cast<std::int8_t>(-((scales[g + 8] >> 4) + 16 * (scales[g + 4] >> 6)));
  }
  if (form.bits == 5) read_plane<256, 1, 32, 4>(fields, block);
  read_plane<256, 4, 32>(fields, block);
}

void unpack_q6_k(Fields fields, Block& block) {
  block.codes = {};
  read_plane<256, 4, 64>(fields, block);
  read_plane<256, 2, 32, 4>(fields, block);
  block.group_scales = fields.take<std::array<std::int8_t, 16>>();
  block.scale = fields.f16();
}

void unpack_iq4_xs(Fields fields, Block& block) {
  block.codes = {};
  block.scale = fields.f16();
  const auto high = fields.take<std::uint16_t>();
  const auto low = fields.take<std::uint32_t>();
  for (int g = 0; g < 8; ++g) {
    block.group_scales[g] = static_cast<std::int8_t>(((low >> (4 * g)) & 15) + 16 * ((high >> (2 * g)) & 3) - 32);
  }
  read_plane<256, 4, 16>(fields, block);
}

// A byte is a fraction of 256 whose first digits in base 3 are codes. Returns where the next codes go.
template <int kBytes, int kDigits>
std::uint8_t* read_digits(Fields& fields, std::uint8_t* codes) {
  auto fractions = fields.bytes<kBytes>();
  for (int digit = 0; digit < kDigits; ++digit) {
    for (std::uint8_t& fraction : fractions) {
      *codes++ = (fraction * 3) >> 8;
      fraction *= 3;
    }
  }
  return codes;
}

void unpack_tq1_0(Fields fields, Block& block) {
  read_digits<4, 4>(fields, read_digits<16, 5>(fields, read_digits<32, 5>(fields, block.codes.data())));
  block.scale = fields.f16();
}

void unpack_tq2_0(Fields fields, Block& block) {
  block.codes = {};
  read_plane<256, 2, 32>(fields, block);
  block.scale = fields.f16();
}

void unpack_mxfp4(Fields fields, Block& block) {
  std::memset(block.codes.data(), 0, 32);
  const auto exponent = fields.take<std::uint8_t>();
  block.scale =
      exponent < 2 ? 0x20 << exponent : (exponent - 1) << 7;  // 2^(exponent - 128), as the levels are doubled.
  read_plane<32, 4, 16>(fields, block);
}

}  // namespace

void unpack_block(ElementType type, const std::byte* bytes, Block& block) {
  const Fields fields(bytes);
  switch (type) {
    case ElementType::q4_0:
    case ElementType::q4_1:
    case ElementType::q5_0:
    case ElementType::iq4_nl:
    case ElementType::q5_1: return unpack_small(block_form(type), fields, block);
    case ElementType::q8_0: return unpack_q8_0(fields, block);
    case ElementType::q2_k: return unpack_q2_k(fields, block);
    case ElementType::q3_k: return unpack_q3_k(fields, block);
    case ElementType::q4_k:
    case ElementType::q5_k: return unpack_q4_k_or_q5_k(block_form(type), fields, block);
    case ElementType::q6_k: return unpack_q6_k(fields, block);
    case ElementType::iq4_xs: return unpack_iq4_xs(fields, block);
    case ElementType::tq1_0: return unpack_tq1_0(fields, block);
    case ElementType::tq2_0: return unpack_tq2_0(fields, block);
    case ElementType::mxfp4: return unpack_mxfp4(fields, block);
    default: fail("{} is not a block type", traits(type).name);
  }
}

}  // namespace myna
