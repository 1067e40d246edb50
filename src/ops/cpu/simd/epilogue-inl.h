// What the kernels of products call when their sums are complete.
#if defined(MYNA_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_EPILOGUE_INL_H
#undef MYNA_EPILOGUE_INL_H
#else
#define MYNA_EPILOGUE_INL_H
#endif

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

// Applies the epilogue to `rows` rows from `first`. The rows of `sums` are as wide as the panel.
void finish(const PanelProduct& product, int first, int rows, const float* sums);

// Fetches what `finish` will touch in those rows, while their sums are still being made.
HWY_INLINE void prefetch_outputs(const PanelProduct& product, int first, int rows) {
  for (int row = first; row < first + rows; ++row)
    prefetch_range(reinterpret_cast<const std::byte*>(product.out.row(row)), product.out.columns * sizeof(float));
}

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
