add_test(NAME capi.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh ${CMAKE_NM} $<TARGET_FILE:myna_capi>
                                   ${PROJECT_SOURCE_DIR}/include/myna.h)
