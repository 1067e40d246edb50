// Reading compact panels of the types that have a codebook.
#if defined(MYNA_CODEBOOK_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_CODEBOOK_INL_H
#undef MYNA_CODEBOOK_INL_H
#else
#define MYNA_CODEBOOK_INL_H
#endif

#include "blocks/codebook_points.h"
#include "ops/cpu/simd/compact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

// Gives lane i the value `read(i)`. Broadcasts and blends take less time than a gather instruction does on AMD's cores.
template <int kFirst = 0, int kCount = kLanes, class Read>
HWY_INLINE Ints from_lanes(const Read& read) {
  if constexpr (kCount == 1) {
    return splat_word(read(kFirst));
  } else {
    const Ints early = from_lanes<kFirst, kCount / 2>(read);
    const Ints late = from_lanes<kFirst + kCount / 2, kCount / 2>(read);
    const hn::Repartition<std::uint64_t, IntTag> pairs;
    if constexpr (kCount == 2) return hn::OddEven(late, early);
    if constexpr (kCount == 4)
      return hn::BitCast(kInts, hn::OddEven(hn::BitCast(pairs, late), hn::BitCast(pairs, early)));
    if constexpr (kCount == 8) return hn::OddEvenBlocks(late, early);
    return hn::ConcatUpperLower(kInts, late, early);
  }
}

template <ElementType kType>
  requires(has_codebook(kType))  // NOLINT(readability-redundant-parentheses): a call needs them here.
struct CompactReader<kType> {
  static constexpr BlockForm kForm = packed_form(kType);
  static constexpr CompactPoints kFields{kType};
  static constexpr int kBytes = kFields.bytes() * kCodeWidth;

  static constexpr int kUnit = CompactBlock::kChunk;
  static constexpr int kUnits = kForm.length / kUnit;
  static constexpr int kUnitGroups = kUnit / kForm.group;
  static constexpr int kGroupQuads = kForm.group / kQuad;

  HWY_INLINE explicit CompactReader(const std::byte* first) : block(first) {
    for (int v = 0; v < kCodeVectors; ++v) {
      block_scales[v] = hn::Mul(load_as_floats<hwy::float16_t>(block + v * kLanes * 2), splat(kForm.unit));
      if constexpr (kFields.high_bits > 0) join_indices(v);
    }
  }

  HWY_INLINE Floats scale(int group, int vector) const {
    const Ints field = hn::And(hn::ShiftRightSame(word(group / 8, vector), group % 8 * 4), splat_word(15));
    return hn::MulAdd(hn::ConvertTo(kFloats, field), hn::Add(block_scales[vector], block_scales[vector]),
                      block_scales[vector]);
  }

  HWY_INLINE Floats min(int /*group*/, int /*vector*/) const { return splat(0); }

  // The two quads of an octet share most of this, which the compiler does once.
  HWY_INLINE Ints codes(int unit, int quad, int vector) const {
    const int octet = quad / 2, half = quad % 2 * 4;
    if constexpr (kFields.point_length == kOctet) {
      // These types have three magnitudes. With the sign next to them, no byte gets its top bit, even after the shift,
      // and looking up a level ignores the rest of the high half.
      const Ints signs = hn::And(signs_at(unit, octet, vector, -1), splat_word(kSignBits >> 1));
      const Ints both = hn::ShiftRightSame(hn::Or(look_up(unit, octet, vector), signs), half);
      const bool ignores_high_half = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
      return level_codes(kLevels, kForm.zero, ignores_high_half ? both : hn::And(both, splat_word(0x07070707)));
    } else {
      const Ints signs = hn::And(signs_at(unit, octet, vector, -half), splat_word(0x08080808));
      return level_codes(kForm.levels, kForm.zero,
                         hn::Or(look_up(2 * unit + quad / kQuad, quad % kQuad, vector), signs));
    }
  }

  const std::byte* block;

 private:
  static constexpr const std::uint32_t* kPoints = &blocks::kPoints[blocks::first_point(kType)];

  // By codes whose sign is in bit 2.
  static constexpr Levels kLevels{kForm.levels[0], kForm.levels[1], kForm.levels[2], 0,
                                  kForm.levels[8], kForm.levels[9], kForm.levels[10]};

  HWY_INLINE const std::byte* place(int index, int vector) const {
    return block + sizeof(std::uint16_t) * kCodeWidth + index * kCodeLineBytes + vector * kVectorBytes;
  }

  HWY_INLINE Ints word(int index, int vector) const { return load_quads(place(index, vector)); }

  // An octet's signs, among other bits, moved by `shift` from the top of their codes.
  HWY_INLINE Ints signs_at(int unit, int octet, int vector, int shift) const {
    if constexpr (kFields.signs_octets)
      return hn::BroadcastSignBit(shifted(hn::ShiftLeftSame(word(kFields.signs, vector), 4 * unit), octet));
    return shifted(word(kFields.signs + unit, vector), octet + shift);
  }

  HWY_INLINE void join_indices(int vector) {
    MYNA_UNROLL for (int set = 0; set < kFields.sets; ++set) {
      Ints high = hn::Zero(kInts);
      MYNA_UNROLL for (const CompactPoints::HighBits& part : kFields.high_parts(set)) {
        if (part.width == 0) continue;
        const Ints moved = shifted(word(part.word, vector), part.place - part.shift);
        high = hn::Or(high, hn::And(moved, splat_word((((1U << part.width) - 1) << part.place) * 0x01010101U)));
      }
      const auto lows = hn::BitCast(kUnsignedBytes, word(kFields.low_bytes + set, vector));
      const auto highs = hn::BitCast(kUnsignedBytes, high);
      std::int16_t* to = indices[set][vector];
      hn::Store(hn::BitCast(kShorts, hn::InterleaveLower(kUnsignedBytes, lows, highs)), kShorts, to);
      hn::Store(hn::BitCast(kShorts, hn::InterleaveUpper(kUnsignedBytes, lows, highs)), kShorts, to + 2 * kLanes);
    }
  }

  // One of a set's points, for each output.
  HWY_INLINE Ints look_up(int set, int point, int vector) const {
    return from_lanes([&](int lane) {
      const int byte = kQuad * lane + point;
      if constexpr (kFields.high_bits == 0)
        return kPoints[std::to_integer<int>(place(kFields.low_bytes + set, vector)[byte])];
      // Interleaving works within each 16 bytes.
      return kPoints[indices[set][vector][byte % 16 / 8 * 2 * kLanes + byte / 16 * 8 + byte % 8]];
    });
  }

  Floats block_scales[kCodeVectors];
  HWY_ALIGN std::int16_t indices[kFields.sets][kCodeVectors][kQuad * kLanes];
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
