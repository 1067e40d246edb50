// Reading compact panels.
#if defined(MYNA_COMPACT_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_COMPACT_INL_H
#undef MYNA_COMPACT_INL_H
#else
#define MYNA_COMPACT_INL_H
#endif

#include <algorithm>
#include <type_traits>

#include "blocks/small_floats.h"
#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

// Panels of codes are two vectors wide on x86, so that AVX-512 has registers for a tile's float sums as well as for its
// integer ones. NEON's vectors are too short for that to pay.
inline constexpr int kCodeVectors = HWY_ARCH_X86 ? 2 : 4;
inline constexpr int kCodeWidth = kCodeVectors * kLanes;
inline constexpr int kCodeLineBytes = kQuad * kCodeWidth;  // A quad, or a float, of each output.

HWY_INLINE Ints splat_word(std::uint32_t bits) { return hn::Set(kInts, static_cast<std::int32_t>(bits)); }

// To the left, or to the right if `bits` is negative.
HWY_INLINE Ints shifted(Ints words, int bits) {
  return bits > 0 ? hn::ShiftLeftSame(words, bits) : hn::ShiftRightSame(words, -bits);
}

// Replaces each byte, which is a code, by its level plus `zero`.
HWY_INLINE Ints level_codes(const Levels& levels, int zero, Ints codes) {
  const auto zeros = hn::Set(kSignedBytes, static_cast<std::int8_t>(zero));
  return hn::TableLookupBytes(hn::Add(hn::LoadDup128(kSignedBytes, levels.data()), zeros), codes);
}

// One block of a panel. `vector` picks kLanes of its outputs. codebook-inl.h has the reader of IQ1 to IQ3.
template <ElementType kType>
struct CompactReader {
  static constexpr BlockForm kForm = packed_form(kType);
  static constexpr CompactBlock kFields{kForm};
  static constexpr int kBytes = kFields.bytes * kCodeWidth;

  // Loops unroll over a unit: the fewest inputs that are both whole chunks and whole groups.
  static constexpr int kUnit = std::max(kForm.group, CompactBlock::kChunk);
  static constexpr int kUnits = kForm.length / kUnit;
  static constexpr int kUnitGroups = kUnit / kForm.group;
  static constexpr int kGroupQuads = kForm.group / kQuad;
  static constexpr int kChunkQuads = CompactBlock::kChunk / kQuad;

  HWY_INLINE Floats scale(int group, int vector) const {
    return factor(kFields.scale, kFields.group_scales, group, vector);
  }
  HWY_INLINE Floats min(int group, int vector) const { return factor(kFields.min, kFields.group_mins, group, vector); }

  // `quad` counts from the unit's start. Unrolled callers make it a constant.
  HWY_INLINE Ints codes(int unit, int quad, int vector) const {
    const int chunk = unit * (kUnit / CompactBlock::kChunk) + quad / kChunkQuads;
    const std::byte* low = block + (kFields.codes + chunk * kQuad * kForm.bits) * kCodeWidth + vector * kVectorBytes;
    const Ints low_bits = plane<kFields.low_bits, 0>(low, quad % kChunkQuads);
    if constexpr (kForm.has_levels) {
      return level_codes(kForm.levels, kForm.zero, low_bits);
    } else if constexpr (kFields.high_bits > 0) {
      const std::byte* high = low + kQuad * kFields.low_bits * kCodeWidth;
      return hn::Or(low_bits, plane<kFields.high_bits, kFields.low_bits>(high, quad % kChunkQuads));
    } else {
      return low_bits;
    }
  }

  HWY_INLINE Floats factor(int of_block, int of_groups, int group, int vector) const {
    using Half = std::conditional_t<kForm.bf16_scale, hwy::bfloat16_t, hwy::float16_t>;
    const Floats value = load_as_floats<Half>(block + of_block * kCodeWidth + vector * kLanes * 2);
    if constexpr (kForm.groups() == 1) return value;
    const auto* small =
        reinterpret_cast<const std::int8_t*>(block + (of_groups + group) * kCodeWidth + vector * kLanes);
    const auto bytes = hn::LoadU(hn::Rebind<std::int8_t, IntTag>(), small);
    if constexpr (kForm.e4m3_groups) {
      const hn::Rebind<std::int16_t, IntTag> shorts;
      const auto halves = hn::ShiftLeft<kE4m3Shift>(hn::PromoteTo(shorts, bytes));
      const Floats own = hn::PromoteTo(kFloats, hn::BitCast(hn::Rebind<hwy::float16_t, IntTag>(), halves));
      return hn::Mul(hn::Mul(value, splat(kForm.unit * kE4m3OverF16)), own);
    }
    return hn::Mul(value, hn::ConvertTo(kFloats, hn::PromoteTo(kInts, bytes)));
  }

  // A quad's kBits bits, moved to bit kPlace of each byte.
  template <int kBits, int kPlace>
  static HWY_INLINE Ints plane(const std::byte* first, int quad) {
    constexpr int kPerByte = 8 / kBits;
    const Ints word = load_quads(first + quad / kPerByte * kQuad * kCodeWidth);
    if constexpr (kBits == 8) return word;
    const Ints moved = shifted(word, kPlace - quad % kPerByte * kBits);
    return hn::And(moved, splat_word((((1U << kBits) - 1) << kPlace) * 0x01010101U));
  }

  const std::byte* block;
};

// Calls Kernel::run<type>(arguments...).
template <class Kernel, class... Arguments>
HWY_INLINE void run_for_block_type(ElementType type, const Arguments&... arguments) {
  switch (type) {
      // clang-format off
    case ElementType::q4_0: return Kernel::template run<ElementType::q4_0>(arguments...);
    case ElementType::q4_1: return Kernel::template run<ElementType::q4_1>(arguments...);
    case ElementType::q5_0: return Kernel::template run<ElementType::q5_0>(arguments...);
    case ElementType::q5_1: return Kernel::template run<ElementType::q5_1>(arguments...);
    case ElementType::q8_0: return Kernel::template run<ElementType::q8_0>(arguments...);
    case ElementType::q2_k: return Kernel::template run<ElementType::q2_k>(arguments...);
    case ElementType::q3_k: return Kernel::template run<ElementType::q3_k>(arguments...);
    case ElementType::q4_k: return Kernel::template run<ElementType::q4_k>(arguments...);
    case ElementType::q5_k: return Kernel::template run<ElementType::q5_k>(arguments...);
    case ElementType::q6_k: return Kernel::template run<ElementType::q6_k>(arguments...);
    case ElementType::iq4_nl: return Kernel::template run<ElementType::iq4_nl>(arguments...);
    case ElementType::iq4_xs: return Kernel::template run<ElementType::iq4_xs>(arguments...);
    case ElementType::mxfp4: return Kernel::template run<ElementType::mxfp4>(arguments...);
    case ElementType::tq1_0:
    case ElementType::tq2_0: return Kernel::template run<ElementType::tq2_0>(arguments...);
    case ElementType::nvfp4:
    case ElementType::scaled_nvfp4: return Kernel::template run<ElementType::nvfp4>(arguments...);
    case ElementType::q1_0: return Kernel::template run<ElementType::q1_0>(arguments...);
    case ElementType::q2_0: return Kernel::template run<ElementType::q2_0>(arguments...);
    case ElementType::iq1_s: return Kernel::template run<ElementType::iq1_s>(arguments...);
    case ElementType::iq1_m: return Kernel::template run<ElementType::iq1_m>(arguments...);
    case ElementType::iq2_xxs: return Kernel::template run<ElementType::iq2_xxs>(arguments...);
    case ElementType::iq2_xs: return Kernel::template run<ElementType::iq2_xs>(arguments...);
    case ElementType::iq2_s: return Kernel::template run<ElementType::iq2_s>(arguments...);
    case ElementType::iq3_xxs: return Kernel::template run<ElementType::iq3_xxs>(arguments...);
    case ElementType::iq3_s: return Kernel::template run<ElementType::iq3_s>(arguments...);
    default: HWY_UNREACHABLE;
      // clang-format on
  }
}

template <int kLaneInputs>
struct Widen {
  template <ElementType kType>
  static HWY_NOINLINE void run(const std::byte* compact, int inputs, std::byte* wide) {
    using Reader = CompactReader<kType>;
    for (int first = 0; first < inputs; first += Reader::kForm.length, compact += Reader::kBytes) {
      const Reader reader{compact};
      for (int unit = 0; unit < Reader::kUnits; ++unit) {
        MYNA_UNROLL for (int half = 0; half < Reader::kUnitGroups; ++half) {
          const int group = unit * Reader::kUnitGroups + half;
          for (int v = 0; v < kCodeVectors; ++v, wide += kVectorBytes)
            store_floats_as<float>(reader.scale(group, v), wide);
          for (int v = 0; Reader::kForm.has_min && v < kCodeVectors; ++v, wide += kVectorBytes) {
            store_floats_as<float>(reader.min(group, v), wide);
          }
          MYNA_UNROLL for (int quad = half * Reader::kGroupQuads; quad < (half + 1) * Reader::kGroupQuads; quad += 2) {
            MYNA_UNROLL for (int v = 0; v < kCodeVectors; ++v) {
              const Ints early = reader.codes(unit, quad, v), late = reader.codes(unit, quad + 1, v);
              if constexpr (kLaneInputs == kQuad) {
                store_quads(early, wide + v * kVectorBytes);
                store_quads(late, wide + kCodeLineBytes + v * kVectorBytes);
              } else {
                hn::StoreInterleaved2(early, late, kInts, reinterpret_cast<std::int32_t*>(wide + 2 * v * kVectorBytes));
              }
            }
            wide += 2 * kCodeLineBytes;
          }
        }
      }
    }
  }
};

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
