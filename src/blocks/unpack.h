#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "blocks/block.h"
#include "blocks/small_floats.h"

// The layouts of ggml's blocks. Each function reads its block's fields in file order. They are constexpr so that a
// GPU's kernels can call them too.
namespace myna::blocks {

enum class Wanted : std::uint8_t {
  everything,
  scales,  // The codes are left unspecified, which saves most of the time.
};

// Reads little-endian fields at any address.
class Fields {
 public:
  constexpr Fields(const std::byte* bytes, Wanted wanted) : next_(bytes), wanted_(wanted) {}

  constexpr bool wants_codes() const { return wanted_ == Wanted::everything; }
  constexpr void skip(int count) { next_ += count; }

  template <class T>
  constexpr T number() {
    T value = 0;
    for (std::size_t i = 0; i < sizeof value; ++i) value |= static_cast<T>(*next_++) << 8 * i;
    return value;
  }

  constexpr std::uint16_t f16() { return number<std::uint16_t>(); }

  template <int kCount>
  constexpr std::array<std::uint8_t, kCount> bytes() {
    std::array<std::uint8_t, kCount> copy{};
    for (int i = 0; i < kCount; ++i) copy[i] = static_cast<std::uint8_t>(next_[i]);
    skip(kCount);
    return copy;
  }

 private:
  const std::byte* next_;
  Wanted wanted_;
};

template <int kLength>
constexpr void clear_codes(const Fields& fields, Block& block) {
  if (!fields.wants_codes()) return;
  for (int i = 0; i < kLength; ++i) block.codes[i] = 0;
}

// Reads a plane of kBits bits for each of kLength codes, and puts them at bit kShift. Each run of kRun bytes holds
// kRun consecutive codes in its lowest bits, the next kRun in the bits above, and so on.
template <int kLength, int kBits, int kRun, int kShift = 0>
constexpr void read_plane(Fields& fields, Block& block) {
  constexpr int kPerByte = 8 / kBits;
  if (!fields.wants_codes()) return fields.skip(kLength / kPerByte);
  const auto plane = fields.bytes<kLength / kPerByte>();
  for (int run = 0; run < kLength / kRun; ++run) {
    for (int i = 0; i < kRun; ++i) {
      const int bits = (plane[run / kPerByte * kRun + i] >> (run % kPerByte * kBits)) & ((1 << kBits) - 1);
      block.codes[run * kRun + i] |= bits << kShift;
    }
  }
}

constexpr void unpack_small(const BlockForm& form, Fields fields, Block& block) {
  clear_codes<32>(fields, block);
  block.scale = fields.f16();
  if (form.has_min) block.min = fields.f16();
  if (form.bits == 5) read_plane<32, 1, 1, 4>(fields, block);
  read_plane<32, 4, 16>(fields, block);
}

constexpr void unpack_q8_0(Fields fields, Block& block) {
  block.scale = fields.f16();
  if (!fields.wants_codes()) return;
  const auto values = fields.bytes<32>();
  for (int i = 0; i < 32; ++i) block.codes[i] = values[i] ^ 0x80U;
}

constexpr void unpack_q2_k(Fields fields, Block& block) {
  clear_codes<256>(fields, block);
  const auto scales = fields.bytes<16>();
  for (int g = 0; g < 16; ++g) {
    block.group_scales[g] = static_cast<std::int8_t>(scales[g] & 15);
    block.group_mins[g] = static_cast<std::int8_t>(-(scales[g] >> 4));
  }
  read_plane<256, 2, 32>(fields, block);
  block.scale = fields.f16();
  block.min = fields.f16();
}

constexpr void unpack_q3_k(Fields fields, Block& block) {
  clear_codes<256>(fields, block);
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

constexpr void unpack_q4_k_or_q5_k(const BlockForm& form, Fields fields, Block& block) {
  clear_codes<256>(fields, block);
  block.scale = fields.f16();
  block.min = fields.f16();
  // Scales and minimums have six bits each. The last four groups keep their top two bits above
  // those of the first four.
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

constexpr void unpack_q6_k(Fields fields, Block& block) {
  clear_codes<256>(fields, block);
  read_plane<256, 4, 64>(fields, block);
  read_plane<256, 2, 32, 4>(fields, block);
  const auto scales = fields.bytes<16>();
  for (int g = 0; g < 16; ++g) block.group_scales[g] = static_cast<std::int8_t>(scales[g]);
  block.scale = fields.f16();
}

constexpr void unpack_iq4_xs(Fields fields, Block& block) {
  clear_codes<256>(fields, block);
  block.scale = fields.f16();
  const auto high = fields.number<std::uint16_t>();
  const auto low = fields.number<std::uint32_t>();
  for (int g = 0; g < 8; ++g) {
    block.group_scales[g] = static_cast<std::int8_t>(((low >> (4 * g)) & 15) + 16 * ((high >> (2 * g)) & 3) - 32);
  }
  read_plane<256, 4, 16>(fields, block);
}

// A byte is a fraction of 256 whose first digits in base 3 are codes. Returns where the next codes go.
template <int kBytes, int kDigits>
constexpr std::uint8_t* read_digits(Fields& fields, std::uint8_t* codes) {
  auto fractions = fields.bytes<kBytes>();
  for (int digit = 0; digit < kDigits; ++digit) {
    for (std::uint8_t& fraction : fractions) {
      *codes++ = (fraction * 3) >> 8;
      fraction *= 3;
    }
  }
  return codes;
}

constexpr void unpack_tq1_0(Fields fields, Block& block) {
  read_digits<4, 4>(fields, read_digits<16, 5>(fields, read_digits<32, 5>(fields, block.codes.data())));
  block.scale = fields.f16();
}

constexpr void unpack_tq2_0(Fields fields, Block& block) {
  clear_codes<256>(fields, block);
  read_plane<256, 2, 32>(fields, block);
  block.scale = fields.f16();
}

constexpr void unpack_mxfp4(Fields fields, Block& block) {
  clear_codes<32>(fields, block);
  const auto exponent = fields.number<std::uint8_t>();
  block.scale =
      exponent < 2 ? 0x20 << exponent : (exponent - 1) << 7;  // 2^(exponent - 128), as the levels are doubled.
  read_plane<32, 4, 16>(fields, block);
}

constexpr void unpack_nvfp4(bool is_scaled, Fields fields, Block& block) {
  constexpr std::uint16_t kUnscaled = 0x6C00;  // 1 / kNvfp4ScaleUnit.
  clear_codes<64>(fields, block);
  block.scale = is_scaled ? fields.f16() : kUnscaled;
  const auto scales = fields.bytes<4>();
  // llama.cpp ignores a scale's sign, and reads NaN as zero.
  for (int g = 0; g < 4; ++g)
    block.group_scales[g] = static_cast<std::int8_t>(scales[g] == kE4m3Nan ? 0 : scales[g] & 0x7F);
  read_plane<64, 4, 8>(fields, block);
}

template <int kLength, int kBits>
constexpr void unpack_in_order(Fields fields, Block& block) {
  clear_codes<kLength>(fields, block);
  block.scale = fields.f16();
  read_plane<kLength, kBits, 1>(fields, block);
}

// Like unpack_block, but it does nothing for a type that is not quantized, or that has a codebook.
constexpr void unpack(ElementType type, const std::byte* bytes, Wanted wanted, Block& block) {
  const Fields fields(bytes, wanted);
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
    case ElementType::nvfp4:
    case ElementType::scaled_nvfp4: return unpack_nvfp4(type == ElementType::scaled_nvfp4, fields, block);
    case ElementType::q1_0: return unpack_in_order<128, 1>(fields, block);
    case ElementType::q2_0: return unpack_in_order<64, 2>(fields, block);
    default: return;
  }
}

}  // namespace myna::blocks
