myna_layer(formats myna_blocks nlohmann_json::nlohmann_json)
