# Sets MYNA_SILERO_WEIGHTS to the default speech detector's weights, which Silero publishes in its Python wheel.
set(MYNA_SILERO_WEIGHTS "" CACHE FILEPATH "A copy of silero_vad_16k.safetensors; downloaded if empty")

block(PROPAGATE MYNA_SILERO_WEIGHTS)
  set(version 6.3)
  set(expected_hash 4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90)
  set(member silero_vad/data/silero_vad_16k.safetensors)
  set(folder ${PROJECT_BINARY_DIR}/silero-${version})
  set(wheel ${folder}/silero_vad-${version}-py3-none-any.whl)

  if(NOT MYNA_SILERO_WEIGHTS AND NOT EXISTS ${folder}/${member})
    message(STATUS "Downloading silero-vad ${version}")
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    # Through pip, so that the user's index, proxy and certificate settings hold.
    execute_process(
      COMMAND ${Python3_EXECUTABLE} -m pip download --quiet --no-deps --only-binary :all: --dest ${folder}
              silero-vad==${version}
      RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR "pip cannot download silero-vad ${version}. Offline, set MYNA_SILERO_WEIGHTS to its ${member}")
    endif()
    file(SHA256 ${wheel} hash)
    if(NOT hash STREQUAL expected_hash)
      file(REMOVE ${wheel})
      message(FATAL_ERROR "${wheel} has SHA-256 ${hash}, expected ${expected_hash}")
    endif()
    file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${folder} PATTERNS ${member})
  endif()

  if(NOT MYNA_SILERO_WEIGHTS)
    set(MYNA_SILERO_WEIGHTS ${folder}/${member})
  elseif(NOT EXISTS ${MYNA_SILERO_WEIGHTS})
    message(FATAL_ERROR "MYNA_SILERO_WEIGHTS is ${MYNA_SILERO_WEIGHTS}, which does not exist")
  endif()
endblock()
