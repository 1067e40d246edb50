# A libmyna-cuda.so made of the real back end, compiled as C++, and an emulator in place of NVIDIA's libraries.
file(GLOB_RECURSE back_end CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/ops/cuda/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/ops/cuda/*.cu)
file(GLOB emulator CONFIGURE_DEPENDS emulator/*.cpp)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)

add_library(myna_cuda_emulated SHARED ${back_end} ${kernels} ${emulator})
set_target_properties(myna_cuda_emulated PROPERTIES OUTPUT_NAME myna-cuda)
target_include_directories(myna_cuda_emulated BEFORE PRIVATE emulator)
target_include_directories(myna_cuda_emulated SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(myna_cuda_emulated PRIVATE myna_gpu)
target_compile_definitions(myna_cuda_emulated PRIVATE MYNA_CUBLASLT_LIBRARY="libmyna-cuda.so"
                                                      MYNA_DRIVER_LIBRARY="libmyna-cuda.so")
# A GPU faults on a misaligned access. Fortified builds forbid jumping between stacks.
target_compile_options(myna_cuda_emulated PRIVATE -O2 -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error
                                                  -fno-strict-aliasing -Wno-unknown-pragmas -U_FORTIFY_SOURCE)
target_link_options(myna_cuda_emulated PRIVATE LINKER:--no-undefined)

set(emulated "MYNA_MODULES=${CMAKE_CURRENT_BINARY_DIR};MYNA_TEST_DEVICE=cuda")
foreach(suite Attention AttentionVariants Convolutions Mixtures Products Recurrences Rows SpeechOps Sublayers Summaries Transfers)
  add_test(NAME cuda.Emulated${suite} COMMAND ops_tests --gtest_filter=*/${suite}.*)
  set_tests_properties(cuda.Emulated${suite} PROPERTIES ENVIRONMENT "${emulated}" FAIL_REGULAR_EXPRESSION " 0 tests")
endforeach()

if(TARGET llm_tests)
  add_test(NAME cuda.EmulatedLanguageModel COMMAND llm_tests --gtest_filter=OnAGpu.*:Shortlists.*)
  set_tests_properties(cuda.EmulatedLanguageModel PROPERTIES ENVIRONMENT "${emulated}" FAIL_REGULAR_EXPRESSION " 0 tests;SKIPPED")
endif()
if(TARGET asr_tests)
  add_test(NAME cuda.EmulatedParakeet COMMAND asr_tests --gtest_filter=TinyParakeet.Matches*:TinyParakeet.Stays*)
  set_tests_properties(cuda.EmulatedParakeet PROPERTIES ENVIRONMENT "${emulated}" FAIL_REGULAR_EXPRESSION " 0 tests;SKIPPED")
endif()
if(TARGET tts_tests)
  add_test(NAME cuda.EmulatedQwenTts COMMAND tts_tests --gtest_filter=*.OnAGpu*:*MayBeHuge:*.SpeakerVector:*.ClampsLoud*)
  add_test(NAME cuda.EmulatedKokoro COMMAND tts_tests --gtest_filter=KokoroNetwork.TinyMatches*)
  set_tests_properties(cuda.EmulatedQwenTts cuda.EmulatedKokoro PROPERTIES ENVIRONMENT "${emulated}" FAIL_REGULAR_EXPRESSION " 0 tests;SKIPPED")
endif()

add_executable(cuda_tests module_test.cpp)
target_link_libraries(cuda_tests PRIVATE myna_nn myna_test_support)
add_dependencies(cuda_tests myna_cuda_emulated)
add_test(NAME cuda.Module COMMAND cuda_tests)
set_tests_properties(cuda.Module PROPERTIES ENVIRONMENT "${emulated}")
