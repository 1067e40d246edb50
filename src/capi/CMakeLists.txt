file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(myna_capi SHARED ${sources})
add_library(Myna::myna ALIAS myna_capi)
myna_precompile(myna_capi "${sources}" <nlohmann/json.hpp>)
myna_unify(myna_capi "${sources}")
target_include_directories(myna_capi PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(myna_capi PRIVATE myna_runtime myna_quantize myna_media)
target_compile_options(myna_capi PRIVATE $<$<CONFIG:Release>:-O1>) # As in the other fronts.
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS MYNA_VERSION="${PROJECT_VERSION}"
                                                   SKIP_PRECOMPILE_HEADERS ON)

# Hidden visibility alone would still export the standard library's templates.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(myna_capi PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed LINKER:--no-undefined)
# The pool's workers last as long as the process, so dlclose must leave their code in place.
target_link_options(myna_capi PRIVATE LINKER:-z,nodelete)
# The soname's number changes only if a program built against an older myna.h would break.
set_target_properties(myna_capi PROPERTIES OUTPUT_NAME myna EXPORT_NAME myna VERSION ${PROJECT_VERSION} SOVERSION 0
                                           LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

install(TARGETS myna_capi EXPORT Myna INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/include/myna.h TYPE INCLUDE)
