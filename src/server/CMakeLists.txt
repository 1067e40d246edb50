myna_layer(server myna_runtime myna_voice myna_media)
include(web_page.cmake)
