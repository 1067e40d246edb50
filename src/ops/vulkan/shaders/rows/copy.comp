#version 460
// Copies or clears bytes. It serves uploads and downloads too, since the host's staging memory has an address.
#include "common/base.glsl"

layout(push_constant) uniform Arguments { CopyArguments a; };

void main() {
  const int begin = workgroup() * kCopiedBytes, end = min(begin + kCopiedBytes, a.bytes);
  int done = begin;
  if (((a.from | a.to) & 15) == 0) {
    for (int i = begin / 16 + thread(); i < end / 16; i += kThreads)
      Pieces(a.to).at[i] = a.from == 0 ? uvec4(0) : Pieces(a.from).at[i];
    done = end & ~15;
  }
  if (((a.from | a.to) & 3) == 0) {
    for (int i = done / 4 + thread(); i < end / 4; i += kThreads)
      Ints(a.to).at[i] = a.from == 0 ? 0 : Ints(a.from).at[i];
    done = end & ~3;
  }
  for (int i = done + thread(); i < end; i += kThreads)
    Bytes(a.to).at[i] = uint8_t(a.from == 0 ? 0 : uint(Bytes(a.from).at[i]));
}
