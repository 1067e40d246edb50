# The weights of the two small models that are built into the program. Their makers publish them in Python wheels.

# myna_wheel_member(VARIABLE PACKAGE VERSION SHA256 MEMBER) sets VARIABLE to a copy of that member of the wheel, unless
# the user has set it to their own.
function(myna_wheel_member variable package version expected_hash member)
  cmake_path(GET member FILENAME name)
  set(${variable} "" CACHE FILEPATH "A copy of ${name}; downloaded if empty")
  if(${variable})
    if(NOT EXISTS ${${variable}})
      message(FATAL_ERROR "${variable} is ${${variable}}, which does not exist")
    endif()
    return()
  endif()

  set(folder ${PROJECT_BINARY_DIR}/${package}-${version})
  set(wheel ${folder}/${package}-${version}-py3-none-any.whl)
  if(NOT EXISTS ${folder}/${member})
    message(STATUS "Downloading ${package} ${version}")
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    # Through pip, so that the user's index, proxy and certificate settings hold. None of the wheel's code is run.
    execute_process(
      COMMAND ${Python3_EXECUTABLE} -m pip download --quiet --no-deps --only-binary :all: --ignore-requires-python
              --dest ${folder} ${package}==${version}
      RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR "pip cannot download ${package} ${version}. Offline, set ${variable} to its ${member}")
    endif()
    file(SHA256 ${wheel} hash)
    if(NOT hash STREQUAL expected_hash)
      file(REMOVE ${wheel})
      message(FATAL_ERROR "${wheel} has SHA-256 ${hash}, expected ${expected_hash}")
    endif()
    file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${folder} PATTERNS ${member})
  endif()
  set(${variable} ${folder}/${member} PARENT_SCOPE)
endfunction()

myna_wheel_member(MYNA_SILERO_WEIGHTS silero_vad 6.3 4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90
                  silero_vad/data/silero_vad_16k.safetensors)
myna_wheel_member(
  MYNA_SMART_TURN_WEIGHTS pipecat_ai 1.19.0 c64cb496400753d764db4695a5ca0fc5d3280d069112ae26d64286c1a9ca2d19
  pipecat/audio/turn/smart_turn/data/smart-turn-v3.2-cpu.onnx)
