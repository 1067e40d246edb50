// Prepares one row for few_rows.comp, with a whole workgroup. The includer defines `store_prepared(index, piece)`,
// `kNorming`, and `kBatch`: how many quarters of runs a thread fetches at once.
//
// For weights in floats or halves, a prepared row is floats, padded to whole runs. For codes, a run's inputs are
// rounded to 16 bits under one step, and each is split into two signed bytes: its high and its low digit. The run is
// then four pieces, of two words of high digits and two of low ones, and a fifth with the step and the sums of the
// first 16 inputs, of the others and of all.
#include "common/norms.glsl"

const float kLargestCode = 127 * 256 + 127;

// The high digits and the low digits, in the order of `code_word`.
uvec2 digits_of(vec4 values, float inverse_step) {
  // After this sum, the low 16 bits of a float are the rounded value plus 128.
  precise vec4 shifted = fma(values, vec4(inverse_step), vec4(12582912 + 128));
  const uvec4 codes = floatBitsToUint(shifted);
  const uvec2 pairs = (codes.xz & 0xFFFFu) | codes.yw << 16;
  return uvec2((pairs.x >> 8 & 0x00FF00FFu) | (pairs.y & 0xFF00FF00u),
               ((pairs.x & 0x00FF00FFu) | (pairs.y << 8 & 0xFF00FF00u)) ^ 0x80808080u);
}

// Four neighbouring threads call this with a quarter each of one run.
void store_digits(int quarter, vec4 first, vec4 second) {
  uint largest = max(largest_magnitude_bits(first), largest_magnitude_bits(second));
  largest = max(largest, subgroupShuffleXor(largest, 1));
  largest = max(largest, subgroupShuffleXor(largest, 2));
  const float bound = uintBitsToFloat(max(largest, 0x08800000u));  // At least 2^-110, so that its inverse is finite.
  precise float inverse_step = kLargestCode / bound;
  const uvec2 a = digits_of(first, inverse_step), b = digits_of(second, inverse_step);
  const int start = (quarter >> 2) * kDigitPieces;
  store_prepared(start + (quarter & 3), uvec4(a.x, b.x, a.y, b.y));

  precise float sum = add_products(second, vec4(1), add_products(first, vec4(1), 0));
  sum += subgroupShuffleXor(sum, 1);
  const float other = subgroupShuffleXor(sum, 2);
  precise vec4 summary = vec4(bound * (1 / kLargestCode), sum, other, sum + other);
  if ((quarter & 3) == 0) store_prepared(start + 4, floatBitsToUint(summary));
}

// Returns a factor that the row's products are still to be multiplied by. An RMS norm's divisor waits until then,
// which saves a pass over the row.
float prepare_row(Address row, int columns, RowNorm norm, bool as_digits) {
  Spread spread;
  if (kNorming == kOtherNorming) spread = spread_of(row, columns, norm);
  float squares = 0;
  const int quarters = 4 * divide_up(columns, kRunInputs);
  for (int first = thread(); first < quarters; first += kBatch * kThreads) {
    vec4 values[2 * kBatch], scales[2 * kBatch];
    [[unroll]] for (int i = 0; i < 2 * kBatch; ++i) {
      const int column = 8 * (first + i / 2 * kThreads) + 4 * (i % 2);
      values[i] = kNorming == kOtherNorming ? normalized_quad(row, column, columns, norm, spread)
                                            : quad_at(row, column, columns);
      if (kNorming == kRmsNorming) scales[i] = quad_at(norm.scale, column, columns);
    }
    [[unroll]] for (int i = 0; i < 2 * kBatch; ++i) {
      if (kNorming != kRmsNorming) break;
      squares = add_products(values[i], values[i], squares);
      precise vec4 scaled = values[i] * scales[i];
      values[i] = scaled;
    }
    [[unroll]] for (int i = 0; i < kBatch; ++i) {
      const int quarter = first + i * kThreads;
      if (quarter >= quarters) break;
      if (as_digits) {
        store_digits(quarter, values[2 * i], values[2 * i + 1]);
      } else {
        [[unroll]] for (int j = 0; j < 2; ++j)
          store_prepared(2 * quarter + j, floatBitsToUint(values[2 * i + j]));
      }
    }
  }
  return kNorming == kRmsNorming ? inverse_deviation(squares, columns, norm.epsilon) : 1;
}
