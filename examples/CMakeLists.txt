# A project of its own, which needs an installed Myna: cmake -S examples -B build-examples
cmake_minimum_required(VERSION 3.16)
project(myna_examples LANGUAGES C)

find_package(Myna 0.1 REQUIRED)

foreach(example chat listen speak transcribe)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE Myna::myna)
endforeach()
