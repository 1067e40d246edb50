// The KV cache is [page][layer][head]. Each of those holds the keys and then the values, as [piece][token][8 channels],
// so that neighbouring threads can take neighbouring tokens. If the channels are bytes, scales follow as [side][token].

layout(constant_id = 2) const int kCacheType = kFloatCache;
layout(constant_id = 3) const int kKeySize = 64;
layout(constant_id = 4) const int kValueSize = 64;

const int kPageTokens = 16;
const int kKeySide = 0, kValueSide = 1;
const int kKeyPieces = kKeySize / 8, kValuePieces = kValueSize / 8;
const int kPieceBytes = kCacheType == kFloatCache ? 32 : kCacheType == kHalfCache ? 16 : 8;
const int kChannelBytes = (kKeyPieces + kValuePieces) * kPageTokens * kPieceBytes;
const int kHeadBytes = kChannelBytes + (kCacheType == kByteCache ? 2 * kPageTokens * 4 : 0);

struct PagedSequence {
  int first_row, rows, tokens, first_page;
};

layout(buffer_reference, buffer_reference_align = 4) readonly buffer PagedSequences { PagedSequence at[]; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Extras { AttentionExtras of; };

// Eight channels of one token, as they are stored.
struct CachePiece {
  uvec4 first, second;
  float scale;
};

const CachePiece kNoPiece = CachePiece(uvec4(0), uvec4(0), 0);

Address head_of_page(LayerPages cache, int page, int head) {
  return advanced(cache.first, page, cache.stride) + uint(head * kHeadBytes);
}

Address head_page(LayerPages cache, Address pages, int head, int position) {
  return head_of_page(cache, Ints(pages).at[position >> 4], head);
}

int piece_index(int side, int piece, int position) {
  return (side * kKeyPieces + piece) * kPageTokens + (position & 15);
}
int scale_index(int side, int position) { return kChannelBytes / 4 + side * kPageTokens + (position & 15); }

CachePiece fetch_cached(Address page, int side, int piece, int position) {
  const int index = piece_index(side, piece, position);
  CachePiece found = kNoPiece;
  if (kCacheType == kByteCache) {
    found.first.xy = WordPairs(page).at[index];
    found.scale = Floats(page).at[scale_index(side, position)];
  } else if (kCacheType == kHalfCache) {
    found.first = Pieces(page).at[index];
  } else {
    found.first = Pieces(page).at[2 * index];
    found.second = Pieces(page).at[2 * index + 1];
  }
  return found;
}

void store_cached(Address page, int side, int piece, int position, CachePiece stored) {
  const int index = piece_index(side, piece, position);
  if (kCacheType == kByteCache) {
    WordPairs(page).at[index] = stored.first.xy;
    if (piece == 0) Floats(page).at[scale_index(side, position)] = stored.scale;
  } else if (kCacheType == kHalfCache) {
    Pieces(page).at[index] = stored.first;
  } else {
    Pieces(page).at[2 * index] = stored.first;
    Pieces(page).at[2 * index + 1] = stored.second;
  }
}

// The piece's first four channels, or with `quad` 1 the others.
vec4 cached_quad(CachePiece piece, int quad) {
  if (kCacheType == kFloatCache) return uintBitsToFloat(quad == 0 ? piece.first : piece.second);
  if (kCacheType == kHalfCache) return from_halves(quad == 0 ? piece.first.xy : piece.first.zw);
  precise vec4 values = vec4(ivec4(int(piece.first[quad])) << ivec4(24, 16, 8, 0) >> 24) * piece.scale;
  return values;
}

uint to_bytes(vec4 values, float scale) {
  precise vec4 scaled = values / scale;
  const uvec4 bytes = (uvec4(ivec4(roundEven(scaled))) & 255u) << uvec4(0, 8, 16, 24);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}

CachePiece to_cached(vec4 first, vec4 second, float scale) {
  if (kCacheType == kFloatCache) return CachePiece(floatBitsToUint(first), floatBitsToUint(second), 0);
  if (kCacheType == kHalfCache) return CachePiece(to_halves(first, second), uvec4(0), 0);
  return CachePiece(uvec4(to_bytes(first, scale), to_bytes(second, scale), 0, 0), uvec4(0), scale);
}
