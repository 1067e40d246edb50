myna_layer_tests(capi myna_tts nlohmann_json::nlohmann_json) # To write a tiny model that clones.
target_sources(capi_tests PRIVATE ../tts/qwen/recorded_models.cpp)

add_test(NAME capi.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh ${CMAKE_NM} $<TARGET_FILE:myna_capi>
                                   ${PROJECT_SOURCE_DIR}/include/myna.h)

# The pool's workers outlive every model, so dlclose must not unmap their code.
add_test(NAME capi.stays_loaded COMMAND ${CMAKE_READELF} --dynamic $<TARGET_FILE:myna_capi>)
set_tests_properties(capi.stays_loaded PROPERTIES PASS_REGULAR_EXPRESSION NODELETE)

# A program must be built with the sanitizers that its library was.
string(TOUPPER ${CMAKE_BUILD_TYPE} type)
string(REGEX MATCHALL "-fsanitize=[^ ]+" sanitizers "${CMAKE_CXX_FLAGS_${type}}")
add_test(NAME capi.examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
                                    ${PROJECT_SOURCE_DIR}/examples ${sanitizers})
