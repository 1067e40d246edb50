#include "ops/cuda/driver/blas.h"

#include <cublasLt.h>

#include "core/shared_library.h"
#include "ops/device.h"

namespace myna::cuda {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;  // What NVIDIA recommends for Hopper.

// It is hundreds of megabytes, so it is loaded only once a GPU has been found.
struct Library {
  SharedLibrary library{MYNA_CUBLASLT_LIBRARY};
  MYNA_IMPORT(library, cublasLtCreate);
  MYNA_IMPORT(library, cublasLtDestroy);
  MYNA_IMPORT(library, cublasLtGetStatusString);
  MYNA_IMPORT(library, cublasLtMatmul);
  MYNA_IMPORT(library, cublasLtMatmulAlgoGetHeuristic);
  MYNA_IMPORT(library, cublasLtMatmulDescCreate);
  MYNA_IMPORT(library, cublasLtMatmulDescDestroy);
  MYNA_IMPORT(library, cublasLtMatmulDescSetAttribute);
  MYNA_IMPORT(library, cublasLtMatmulPreferenceCreate);
  MYNA_IMPORT(library, cublasLtMatmulPreferenceDestroy);
  MYNA_IMPORT(library, cublasLtMatmulPreferenceSetAttribute);
  MYNA_IMPORT(library, cublasLtMatrixLayoutCreate);
  MYNA_IMPORT(library, cublasLtMatrixLayoutDestroy);
};

const Library& lt() {
  static const Library kLibrary;
  return kLibrary;
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfDeviceMemory("the GPU is out of memory for cuBLASLt");
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(fmt::format("cuBLASLt failed: {}", lt().cublasLtGetStatusString(status)));
}

template <class T, class... Parameters>
auto create(cublasStatus_t (*destroy)(T*), cublasStatus_t (*make)(T**, Parameters...),
            std::type_identity_t<Parameters>... arguments) {
  T* handle = nullptr;
  check(make(&handle, arguments...));
  return std::unique_ptr<T, decltype(destroy)>(handle, destroy);
}

// cuBLASLt's matrices are column-major, so it sees each of ours transposed.
auto transposed_layout(cudaDataType type, int rows, int columns) {
  return create(lt().cublasLtMatrixLayoutDestroy, lt().cublasLtMatrixLayoutCreate, type, columns, rows, columns);
}

}  // namespace

void Blas::load_library() { lt(); }

void Blas::multiply(Queue& queue, const HalfRows& x, const HalfRows& weights, float* sums) {
  Scratch scratch(queue);
  auto* workspace = scratch.take<std::byte>(kWorkspaceBytes);
  cudaStream_t stream = queue.submit();
  if (!handle_) handle_ = create(lt().cublasLtDestroy, lt().cublasLtCreate);

  const auto product =
      create(lt().cublasLtMatmulDescDestroy, lt().cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const cublasOperation_t transpose = CUBLAS_OP_T;
  check(lt().cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof transpose));
  const auto a = transposed_layout(CUDA_R_16F, weights.rows, weights.columns);
  const auto b = transposed_layout(CUDA_R_16F, x.rows, x.columns);
  const auto c = transposed_layout(CUDA_R_32F, x.rows, weights.rows);

  const auto preference = create(lt().cublasLtMatmulPreferenceDestroy, lt().cublasLtMatmulPreferenceCreate);
  check(lt().cublasLtMatmulPreferenceSetAttribute(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                  &kWorkspaceBytes, sizeof kWorkspaceBytes));
  cublasLtMatmulHeuristicResult_t best{};  // The library caches these by shape.
  int found = 0;
  check(lt().cublasLtMatmulAlgoGetHeuristic(handle_.get(), product.get(), a.get(), b.get(), c.get(), c.get(),
                                            preference.get(), 1, &best, &found));
  require(found == 1, "cuBLASLt cannot multiply [{}, {}] by {} outputs", x.rows, x.columns, weights.rows);

  const float one = 1;
  const float zero = 0;
  check(lt().cublasLtMatmul(handle_.get(), product.get(), &one, weights.data, a.get(), x.data, b.get(), &zero, sums,
                            c.get(), sums, c.get(), &best.algo, workspace, kWorkspaceBytes, stream));
}

}  // namespace myna::cuda
