myna_layer(server myna_runtime myna_voice myna_media myna_documents)
include(web_page.cmake)
target_link_libraries(myna_server PRIVATE httplib::httplib)
# No time is spent in this layer, and its JSON and HTTP templates compile much faster like this.
target_compile_options(myna_server PRIVATE $<$<CONFIG:Release>:-O1>)
# A Field is a view. GCC 13 and newer take a reference that a temporary one returns for a reference into that Field.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(myna_server PRIVATE -Wno-dangling-reference)
endif()
