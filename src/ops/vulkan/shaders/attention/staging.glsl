// A subgroup normalises and rotates one head in shared memory, and may then write it to the cache. The includer
// declares the room, `staged`, as quads. Every shader that does this gives the same bits.

const RowNorm kNoNorm = RowNorm(0, 0, 0, 0);

const int kOwnQuads = ((kKeySize + 3) / 4 + kLanes - 1) / kLanes;

// One of this thread's quads of channels. Those past `size` repeat the last.
ivec4 own_channels(int i, int size) { return min(4 * (i * kLanes + lane()) + ivec4(0, 1, 2, 3), size - 1); }
bvec4 has_channels(int i, int size) { return lessThan(4 * (i * kLanes + lane()) + ivec4(0, 1, 2, 3), ivec4(size)); }

vec4 gathered(Floats from, ivec4 at) { return vec4(from.at[at.x], from.at[at.y], from.at[at.z], from.at[at.w]); }

void normalize_head(inout vec4 values[kOwnQuads], int size, RowNorm norm) {
  vec4 scales[kOwnQuads];
  [[unroll]] for (int i = 0; i < kOwnQuads; ++i)
    scales[i] = gathered(Floats(norm.scale), own_channels(i, size));
  precise float mean = 0;
  if (norm.is_centered != 0) {
    [[unroll]] for (int i = 0; i < kOwnQuads; ++i)
      mean = add_products(values[i], vec4(has_channels(i, size)), mean);
    mean = subgroupAdd(mean) / float(size);
  }
  float squares = 0;
  [[unroll]] for (int i = 0; i < kOwnQuads; ++i) {
    precise vec4 centered = mix(vec4(0), values[i] - mean, has_channels(i, size));
    squares = add_products(centered, centered, squares);
  }
  precise float factor = inversesqrt(subgroupAdd(squares) / float(size) + norm.epsilon);
  [[unroll]] for (int i = 0; i < kOwnQuads; ++i) {
    precise vec4 normalized = (values[i] - mean) * factor * scales[i];
    if (norm.shift != 0) normalized += gathered(Floats(norm.shift), own_channels(i, size));
    values[i] = normalized;
  }
}

void put_head(vec4 values[kOwnQuads], int size, int start) {
  [[unroll]] for (int i = 0; i < kOwnQuads; ++i) {
    if (has_channels(i, size).x) staged[start + i * kLanes + lane()] = values[i];
  }
  sync_subgroup();
}

// `angles` has `pairs` cosines and then as many sines. `start` counts quads.
void stage_head(Floats head, int size, RowNorm norm, Floats angles, int pairs, int start) {
  vec4 values[kOwnQuads], cosines[kOwnQuads], sines[kOwnQuads];
  [[unroll]] for (int i = 0; i < kOwnQuads; ++i) {
    const ivec4 channels = own_channels(i, size);
    values[i] = gathered(head, channels);
    if (pairs == 0) continue;
    const ivec4 own_pairs = min(channels - pairs * ivec4(greaterThanEqual(channels, ivec4(pairs))), pairs - 1);
    cosines[i] = gathered(angles, own_pairs);
    sines[i] = gathered(angles, pairs + own_pairs);
  }
  if (norm.scale != 0) normalize_head(values, size, norm);
  put_head(values, size, start);
  if (pairs == 0) return;

  [[unroll]] for (int i = 0; i < 4 * kOwnQuads; ++i) {
    const int channel = own_channels(i / 4, size)[i % 4], other = channel < pairs ? channel + pairs : channel - pairs;
    const float partner = staged[start + (other >> 2)][other & 3];
    precise float turned =
        values[i / 4][i % 4] * cosines[i / 4][i % 4] + (channel < pairs ? -partner : partner) * sines[i / 4][i % 4];
    if (channel < 2 * pairs) values[i / 4][i % 4] = turned;
  }
  sync_subgroup();
  put_head(values, size, start);
}

// It leaves the staged head rounded as the cache holds it.
void write_head(int start, Address page, int side, int position) {
  const int pieces = side == kKeySide ? kKeyPieces : kValuePieces;
  precise float scale = 0;
  if (kCacheType == kByteCache) {
    uint largest = 0x08800000u;  // 2^-110
    for (int quad = lane(); quad < 2 * pieces; quad += kLanes)
      largest = max(largest, largest_magnitude_bits(staged[start + quad]));
    scale = uintBitsToFloat(subgroupMax(largest)) / 127;
    sync_subgroup();
  }
  for (int piece = lane(); piece < pieces; piece += kLanes) {
    const CachePiece stored = to_cached(staged[start + 2 * piece], staged[start + 2 * piece + 1], scale);
    store_cached(page, side, piece, position, stored);
    [[unroll]] for (int quad = 0; quad < 2; ++quad)
      staged[start + 2 * piece + quad] = cached_quad(stored, quad);
  }
}
