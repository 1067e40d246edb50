if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Turing, Ampere, Ada and Hopper. The driver compiles Hopper's PTX for a newer card that has no machine code here.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 89-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real) # Blackwell, for data centres and for desktops.
  endif()
endif()
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # CMake knows this from 3.25.2 on.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(myna_cuda MODULE ${sources})
target_link_options(myna_cuda PRIVATE LINKER:--no-undefined) # Otherwise only a machine with a GPU would find out.
target_link_libraries(myna_cuda PRIVATE myna_gpu CUDA::cudart_static)
target_compile_definitions(myna_cuda PRIVATE MYNA_CUBLASLT_LIBRARY="libcublasLt.so.${CUDAToolkit_VERSION_MAJOR}"
                                             MYNA_DRIVER_LIBRARY="libcuda.so.1")
target_compile_options(myna_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr --extended-lambda>)
set_target_properties(
  myna_cuda
  PROPERTIES OUTPUT_NAME myna-cuda
             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
             CUDA_STANDARD 20
             CUDA_EXTENSIONS OFF
             CUDA_VISIBILITY_PRESET hidden
             # Where cuBLASLt is looked for after LD_LIBRARY_PATH.
             BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR}
             INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
install(TARGETS myna_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/myna COMPONENT cuda)
