# Declares MYNA_CUDA, which is on by default where a CUDA toolkit is installed and its nvcc works with the host's compiler.
include(CheckLanguage)

find_package(CUDAToolkit 12 QUIET)
# FindCUDAToolkit looks in /usr/local/cuda, but CMake looks for the compiler only on the path and in CUDACXX.
if(CUDAToolkit_NVCC_EXECUTABLE AND NOT DEFINED ENV{CUDACXX})
  set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
endif()

set(cuda_works OFF)
if(CUDAToolkit_FOUND AND NOT DEFINED MYNA_CUDA)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(cuda_works ON)
  else()
    unset(CMAKE_CUDA_COMPILER CACHE) # So that a later -DMYNA_CUDA=ON tries again.
    unset(CMAKE_CUDA_COMPILER)
    message(WARNING "CUDA ${CUDAToolkit_VERSION} is installed, but its nvcc cannot compile here, so Myna is built for "
                    "the CPU only. Configure with -DMYNA_CUDA=ON to see why.")
  endif()
endif()
option(MYNA_CUDA "Build libmyna-cuda.so" ${cuda_works})
option(MYNA_CUDA_EMULATOR "Test the CUDA back end on the CPU, which needs the toolkit's headers" ${MYNA_CUDA})
