#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/packing.cpp"
#include <hwy/foreach_target.h>

#include <array>
#include <cstring>

#include "blocks/unpack.h"
#include "ops/cpu/simd/compact-inl.h"

// Turning rows of weights into panels, which is most of the time that a model takes to load.
HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

using Word = std::uint32_t;
constexpr hn::Full128<Word> kFourWords;
constexpr hn::Full128<std::uint8_t> kTheirBytes;
constexpr hn::Full128<std::uint64_t> kTheirPairs;
using FourWords = hn::Vec128<Word>;

HWY_INLINE FourWords load_words(const void* from) {
  return hn::BitCast(kFourWords, hn::LoadU(kTheirBytes, static_cast<const std::uint8_t*>(from)));
}

HWY_INLINE void store_words(FourWords words, void* to) {
  hn::StoreU(hn::BitCast(kTheirBytes, words), kTheirBytes, static_cast<std::uint8_t*>(to));
}

// Transposes four words of each of four rows.
HWY_INLINE void transpose_square(const std::byte* from, std::size_t from_stride, Word flip, std::byte* to,
                                 std::size_t to_stride) {
  FourWords rows[4];
  MYNA_UNROLL for (int i = 0; i < 4; ++i) rows[i] =
      hn::Xor(load_words(from + i * from_stride), hn::Set(kFourWords, flip));
  const auto store_two_columns = [&](FourWords of_first_rows, FourWords of_last_rows, std::byte* at) HWY_ATTR {
    const auto first = hn::BitCast(kTheirPairs, of_first_rows);
    const auto last = hn::BitCast(kTheirPairs, of_last_rows);
    store_words(hn::BitCast(kFourWords, hn::InterleaveLower(kTheirPairs, first, last)), at);
    store_words(hn::BitCast(kFourWords, hn::InterleaveUpper(kTheirPairs, first, last)), at + to_stride);
  };
  store_two_columns(hn::InterleaveLower(kFourWords, rows[0], rows[1]),
                    hn::InterleaveLower(kFourWords, rows[2], rows[3]), to);
  store_two_columns(hn::InterleaveUpper(kFourWords, rows[0], rows[1]),
                    hn::InterleaveUpper(kFourWords, rows[2], rows[3]), to + 2 * to_stride);
}

void interleave_words(PreparedRows rows, int words, WordLines lines, std::byte* to) {
  const int width = lines.width, together = lines.lane_words;
  const Word flip = lines.flip;
  const std::size_t line = width * sizeof(Word);
  const auto copy_word = [&](int row, int index) {
    Word word = 0;
    std::memcpy(&word, rows.row(row) + index * sizeof word, sizeof word);
    word ^= flip;
    std::memcpy(to + ((index / together * width + row) * together + index % together) * sizeof word, &word,
                sizeof word);
  };
  int index = 0;
  for (; together == 1 && index + 4 <= words; index += 4) {
    int row = 0;
    for (; row + 4 <= rows.count; row += 4)
      transpose_square(rows.row(row) + index * sizeof(Word), rows.stride, flip, to + index * line + row * sizeof(Word),
                       line);
    for (; row < rows.count; ++row) {
      for (int i = 0; i < 4; ++i) copy_word(row, index + i);
    }
  }
  for (; index < words; ++index) {
    for (int row = 0; row < rows.count; ++row) copy_word(row, index);
  }
}

// Writes the plane of a chunk that holds kBits bits of each code, from bit kShift up. It has kBits words.
template <int kBits, int kShift>
HWY_INLINE void write_plane(const std::uint8_t* codes, Word* plane) {
  if constexpr (kBits == 8) {
    std::memcpy(plane, codes, CompactBlock::kChunk);
  } else if constexpr (kBits > 0) {
    // Each step joins neighbouring quads, which halves their number and doubles the bits in a byte.
    const auto join = []<int kWidth>(FourWords first, FourWords last) HWY_ATTR {
      return hn::Or(hn::ConcatEven(kFourWords, last, first),
                    hn::ShiftLeft<kWidth>(hn::ConcatOdd(kFourWords, last, first)));
    };
    const FourWords mask = hn::Set(kFourWords, ((1U << kBits) - 1) * 0x01010101U);
    FourWords words = join.template operator()<kBits>(hn::And(hn::ShiftRight<kShift>(load_words(codes)), mask),
                                                      hn::And(hn::ShiftRight<kShift>(load_words(codes + 16)), mask));
    if constexpr (kBits <= 2) words = join.template operator()<2 * kBits>(words, words);
    if constexpr (kBits == 1) words = join.template operator()<4>(words, words);
    Word all[4];
    store_words(words, all);
    std::memcpy(plane, all, kBits * sizeof(Word));
  }
}

// The same word of each output's block.
using WordLine = std::array<Word, kCodeWidth>;

// Shows `use` each of the first `count` fields of a series, for all the outputs at once.
template <class Use>
HWY_INLINE void for_each_field(std::span<const WordLine> words, const BitSeries& series, int count, const Use& use) {
  for (int index = 0, start = series.first; series.width > 0 && index < count; start += series.run_step) {
    for (int i = 0; i < series.run; ++i, ++index) {
      const unsigned bit = start + i * series.step;
      WordLine values;
      for (int lane = 0; lane < kCodeWidth; ++lane)
        values[lane] = words[bit / 32][lane] >> bit % 32 & ((1U << series.width) - 1);
      use(index, values);
    }
  }
}

// Each step moves one field of all the outputs, in a loop that the compiler vectorises.
void pack_points(const PanelLayout& layout, std::span<const std::byte* const> rows, std::byte* panel) {
  const CodebookForm book = codebook_form(layout.type);
  const CompactPoints fields(layout.type);
  const int stored_bytes = traits(layout.type).block_bytes;
  std::array<WordLine, CodebookBlock::kMaxWords> from{}, to;
  const auto put = [&](int word, const WordLine& values, const auto& move) HWY_ATTR {
    for (int lane = 0; lane < kCodeWidth; ++lane) to[word][lane] |= move(values[lane]);
  };
  // Of an index, the bits from `lowest` up.
  const auto put_index = [&](int lowest) HWY_ATTR {
    return [&, lowest](int point, const WordLine& values) HWY_ATTR {
      const int set = point / kQuad, byte = point % kQuad * 8;
      if (lowest == 0) put(fields.low_bytes + set, values, [&](Word bits) { return (bits & 0xFF) << byte; });
      for (const CompactPoints::HighBits& part : fields.high_parts(set)) {
        if (part.width == 0 || (lowest == 0 && book.low_indices.width == 8)) continue;
        put(part.word, values, [&](Word bits) {
          return (bits >> (8 + part.place - lowest) & ((1U << part.width) - 1)) << (byte + part.shift);
        });
      }
    };
  };

  for (int block = 0; block < layout.depth / layout.form.length; ++block, panel += fields.bytes() * kCodeWidth) {
    std::array<std::uint16_t, kCodeWidth> scales{};
    for (std::size_t output = 0; output < rows.size(); ++output) {
      const CodebookBlock stored(layout.type, rows[output] + block * stored_bytes);
      scales[output] = stored.scale;
      for (int i = 0; i < stored.word_count; ++i) from[i][output] = stored.words[i];
    }
    to = {};
    for_each_field(from, book.group_scales, layout.form.groups(), [&](int group, const WordLine& values) HWY_ATTR {
      put(group / 8, values, [&](Word bits) { return bits << group % 8 * 4; });
    });
    for_each_field(from, book.low_indices, kQuad * fields.sets, put_index(0));
    for_each_field(from, book.high_indices, kQuad * fields.sets, put_index(book.low_indices.width));
    for_each_field(from, book.signs, layout.form.length / kOctet, [&](int octet, const WordLine& values) HWY_ATTR {
      if (fields.signs_octets) return put(fields.signs, values, [&](Word bit) { return bit << (31 - octet); });
      put(fields.signs + octet / 4, values, [&](Word bits) { return book.spread_signs(bits) >> octet % 4; });
    });
    std::memcpy(panel, scales.data(), sizeof scales);
    std::memcpy(panel + sizeof scales, to.data(), fields.words * sizeof(WordLine));
  }
}

struct PackBlocks {
  template <ElementType kType>
    requires(has_codebook(kType))  // NOLINT(readability-redundant-parentheses): a call needs them here.
  static void run(const PanelLayout& layout, std::span<const std::byte* const> rows, std::byte* panel) {
    pack_points(layout, rows, panel);
  }

  // The panel is written in order, a block of every output at a time, so that the writes stay in the first cache.
  template <ElementType kType>
  [[gnu::flatten]] static void run(const PanelLayout& layout, std::span<const std::byte* const> rows,
                                   std::byte* panel) {
    constexpr BlockForm kForm = packed_form(kType);
    constexpr CompactBlock kFields(kForm);
    constexpr int kWords = kForm.length * kForm.bits / 32;  // Of a block's codes.
    constexpr Word kFlip = kForm.bits == 8 ? (128 - kByteZero) * 0x01010101U : 0;
    constexpr int kLookahead = 256;  // In bytes. The processor's own prefetcher cannot follow so many rows.
    // The two ternary types share a kernel, and so do the two of NVFP4.
    constexpr ElementType kTernary = kType == ElementType::tq2_0 ? ElementType::tq1_0 : kType;
    constexpr ElementType kTwin = kType == ElementType::nvfp4 ? ElementType::scaled_nvfp4 : kTernary;
    const ElementType type = layout.type == kType ? kType : kTwin;
    const std::size_t stored_bytes = traits(type).block_bytes;
    const int width = layout.width, outputs = static_cast<int>(rows.size());
    const int blocks = layout.depth / kForm.length;

    Word planes[PackingKernels::kMaxWidth][kWords];
    Block block;
    for (int index = 0; index < blocks; ++index, panel += kFields.bytes * width) {
      for (int output = 0; output < outputs; ++output) {
        const std::byte* stored = rows[output] + index * stored_bytes;
        for (std::size_t line = 0; line < stored_bytes; line += kCacheLine)
          __builtin_prefetch(stored + kLookahead + line);
        blocks::unpack(type, stored, blocks::Wanted::everything, block);

        const auto put = [&](int offset, auto value) {
          std::memcpy(panel + offset * width + output * sizeof value, &value, sizeof value);
        };
        put(kFields.scale, block.scale);
        if (kForm.has_min) put(kFields.min, block.min);
        for (int group = 0; kForm.groups() > 1 && group < kForm.groups(); ++group) {
          put(kFields.group_scales + group, block.group_scales[group]);
          if (kForm.has_min) put(kFields.group_mins + group, block.group_mins[group]);
        }
        for (int chunk = 0; chunk < kForm.length / CompactBlock::kChunk; ++chunk) {
          const std::uint8_t* codes = &block.codes[chunk * CompactBlock::kChunk];
          Word* plane = planes[output] + chunk * kForm.bits;
          write_plane<kFields.low_bits, 0>(codes, plane);
          write_plane<kFields.high_bits, kFields.low_bits>(codes, plane + kFields.low_bits);
        }
      }
      interleave_words({reinterpret_cast<const std::byte*>(planes), sizeof planes[0], outputs}, kWords,
                       {width, 1, kFlip}, panel + kFields.codes * width);
    }
  }
};

void pack_blocks(const PanelLayout& layout, std::span<const std::byte* const> rows, std::byte* panel) {
  run_for_block_type<PackBlocks>(layout.type, layout, rows, panel);
}

void order_by_tap(const float* from, int channels, int taps, float* to) {
  int first = 0;
  for (; taps == 3 && first + kLanes <= channels; first += kLanes) {  // Most weights are in such filters.
    Floats parts[3];
    hn::LoadInterleaved3(kFloats, from + 3 * first, parts[0], parts[1], parts[2]);
    MYNA_UNROLL for (int tap = 0; tap < 3; ++tap) store(parts[tap], to + tap * channels + first);
  }
  for (int tap = 0; tap < taps; ++tap) {
    for (int channel = first; channel < channels; ++channel) to[tap * channels + channel] = from[channel * taps + tap];
  }
}

PackingKernels kernels(const Target& /*target*/) { return {interleave_words, pack_blocks, order_by_tap}; }

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

PackingKernels packing_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
