myna_layer(server myna_runtime myna_voice myna_media)
include(web_page.cmake)
target_link_libraries(myna_server PRIVATE httplib::httplib)
# No time is spent in this layer, and its JSON and HTTP templates compile much faster like this.
target_compile_options(myna_server PRIVATE $<$<CONFIG:Release>:-O1>)
