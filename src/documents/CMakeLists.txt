myna_layer(documents myna_text)
add_subdirectory(parsers)
