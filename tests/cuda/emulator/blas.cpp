// The calls of cuBLASLt that Myna makes, for F16 operands and float sums.
#pragma GCC visibility push(default)  // They are found with dlsym.
#include <cublasLt.h>
#pragma GCC visibility pop

#include <cstring>
#include <numeric>
#include <vector>

#include "card.h"
#include "core/half.h"
#include "threads.h"

namespace {

using myna::cuda::emulator::Card;
using myna::cuda::emulator::fault;

// Column-major.
struct Layout {
  cudaDataType type;
  std::uint64_t rows, columns;
  std::int64_t leading;
};

template <class Opaque>
cublasStatus_t create(Opaque** handle) {
  *handle = new Opaque{};
  return CUBLAS_STATUS_SUCCESS;
}

template <class Opaque>
cublasStatus_t destroy(Opaque* handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

Layout read(cublasLtMatrixLayout_t opaque, const void* data, cudaDataType expected) {
  Layout layout{};
  std::memcpy(&layout, opaque, sizeof layout);
  if (layout.type != expected || layout.leading % 8 != 0 || std::cmp_less(layout.leading, layout.rows) ||
      reinterpret_cast<std::uintptr_t>(data) % 256 != 0)
    fault("a matrix is not of the type and alignment that cuBLASLt's heuristics assume");
  return layout;
}

std::vector<float> widened(const void* data, const Layout& layout) {
  std::vector<float> values(layout.leading * layout.columns);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = myna::f16_to_float(static_cast<const std::uint16_t*>(data)[i]);
  return values;
}

}  // namespace

struct cublasLtContext {};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* cublasLtGetStatusString(cublasStatus_t /*status*/) { return "an error of the emulator"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy(handle); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) { return create(preference); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) { return destroy(preference); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product) { return destroy(product); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  return compute == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F ? create(product) : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, std::size_t bytes) {
  if (attribute != CUBLASLT_MATMUL_DESC_TRANSA || bytes != sizeof(std::int32_t)) return CUBLAS_STATUS_INVALID_VALUE;
  product->data[0] = *static_cast<const cublasOperation_t*>(value);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*preference*/,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* /*value*/, std::size_t bytes) {
  const bool known = attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES && bytes == sizeof(std::uint64_t);
  return known ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* opaque, cudaDataType type, std::uint64_t rows,
                                          std::uint64_t columns, std::int64_t leading) {
  const Layout layout{type, rows, columns, leading};
  create(opaque);
  std::memcpy((*opaque)->data, &layout, sizeof layout);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t*,
                                              int* found) {
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

// D = alpha transpose(A) B
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t product, const void* alpha, const void* a_data,
                              cublasLtMatrixLayout_t a_layout, const void* b_data, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void*, cublasLtMatrixLayout_t, void* d_data,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t*, void*, std::size_t,
                              cudaStream_t) {
  const Layout a = read(a_layout, a_data, CUDA_R_16F);
  const Layout b = read(b_layout, b_data, CUDA_R_16F);
  const Layout d = read(d_layout, d_data, CUDA_R_32F);
  if (product->data[0] != CUBLAS_OP_T || *static_cast<const float*>(beta) != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (a.rows != b.rows || d.rows != a.columns || d.columns != b.columns) return CUBLAS_STATUS_INVALID_VALUE;
  Card::instance().enqueue([=, factor = *static_cast<const float*>(alpha)] {
    const std::vector<float> left = widened(a_data, a);
    const std::vector<float> right = widened(b_data, b);
    for (std::size_t row = 0; row < d.rows; ++row) {
      const float* first = &left[row * a.leading];
      for (std::size_t column = 0; column < d.columns; ++column) {
        static_cast<float*>(d_data)[column * d.leading + row] =
            factor * std::transform_reduce(first, first + a.rows, &right[column * b.leading], 0.0F);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
