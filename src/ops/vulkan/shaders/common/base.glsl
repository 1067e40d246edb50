// What every shader starts with. All memory is reached through addresses, so there are no descriptors.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require

#define Address uint64_t
#include "arguments.h"

// A shader's own constants start at 2. Those of a format of weights start at 16.
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const int kThreads = 64;
layout(constant_id = 1) const int kLanes = 32;  // Of a subgroup: a power of two, from 4 to 64.
layout(constant_id = 30) const bool kIsSoftware = false;
const int kSubgroups = kThreads / kLanes;

layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = 2) buffer Shorts { uint16_t at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Ints { int at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 8) buffer WordPairs { uvec2 at[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Quads { vec4 at[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Pieces { uvec4 at[]; };

const float kLowest = -3.0e38;
#define kMinusInfinity uintBitsToFloat(0xFF800000u)

int thread() { return int(gl_LocalInvocationID.x); }
int lane() { return thread() & (kLanes - 1); }
int subgroup() { return int(gl_LocalInvocationID.x / uint(kLanes)); }

// A grid's first dimension may end at 65,535, so a long one is folded into the second, and may overshoot.
int workgroup() { return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x); }

// For a thread a value. It returns false if the thread has none.
bool find_value(int rows, int columns, out int row, out int column) {
  const uint index = uint(workgroup()) * uint(kThreads) + gl_LocalInvocationID.x;
  row = int(index / uint(columns));
  column = int(index % uint(columns));
  return row < rows;
}

int divide_up(int value, int divisor) { return int(uint(value + divisor - 1) / uint(divisor)); }

Address advanced(Address start, int count, int bytes_each) { return start + Address(int64_t(count) * bytes_each); }
Address row_address(Rows x, int row) { return advanced(x.data, row, 4 * x.stride); }
Floats row_of(Rows x, int row) { return Floats(row_address(x, row)); }

float value_or(Address optional, int index, float otherwise) {
  return optional == 0 ? otherwise : Floats(optional).at[index];
}

float value_or(Rows optional, int row, int column, float otherwise) {
  return optional.data == 0 ? otherwise : row_of(optional, row).at[column];
}

// Drivers may assume that there is no NaN, so these look at the bits.
uint magnitude_bits(float x) { return floatBitsToUint(x) & 0x7FFFFFFFu; }
bool is_nan(float x) { return magnitude_bits(x) > 0x7F800000u; }
bool is_finite(float x) { return magnitude_bits(x) < 0x7F800000u; }

// Unlike `max`, it keeps a NaN.
uint largest_magnitude_bits(vec4 x) {
  const uvec4 bits = floatBitsToUint(x) & 0x7FFFFFFFu;
  return max(max(bits.x, bits.y), max(bits.z, bits.w));
}

// A driver may truncate when it narrows, so the value is rounded first. The smallest magnitudes are left to it.
vec2 rounded_to_half(vec2 x) {
  const uvec2 bits = floatBitsToUint(x);
  return uintBitsToFloat(((min(bits & 0x7FFFFFFFu, 0x7FC00000u) + 0x1000u) & ~0x1FFFu) | (bits & 0x80000000u));
}

uint to_halves(vec2 x) { return packHalf2x16(rounded_to_half(x)); }
uvec4 to_halves(vec4 a, vec4 b) { return uvec4(to_halves(a.xy), to_halves(a.zw), to_halves(b.xy), to_halves(b.zw)); }
vec4 from_halves(uvec2 pairs) { return vec4(unpackHalf2x16(pairs.x), unpackHalf2x16(pairs.y)); }

// The power of two, and its inverse, that brings values of at most this magnitude to the top of F16's range.
vec2 half_scaling(uint largest_bits) {
  const uint exponent = clamp(largest_bits >> 23, 16u, 254u) - 14u;
  return uintBitsToFloat(uvec2(254u - exponent, exponent) << 23);
}

// These are spelled out so that every variant of a shader rounds alike.
float add_product(float a, float b, float sum) {
  precise float result = fma(a, b, sum);
  return result;
}

float add_products(vec4 a, vec4 b, float sum) {
  return add_product(a.w, b.w, add_product(a.z, b.z, add_product(a.y, b.y, add_product(a.x, b.x, sum))));
}

vec4 add_multiple(float factor, vec4 values, vec4 sums) {
  precise vec4 result = fma(vec4(factor), values, sums);
  return result;
}

// In software, a subgroup is one vector and cannot drift apart. Lavapipe would take its barrier for the workgroup's.
void sync_subgroup() {
  if (kIsSoftware) {
    subgroupMemoryBarrierShared();
  } else {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
  }
}

// The sum over the `kStateLanes` neighbouring threads, which even the smallest subgroup holds.
float quad_sum(float value) {
  value += subgroupShuffleXor(value, 1);
  return value + subgroupShuffleXor(value, 2);
}
