myna_layer(formats myna_core nlohmann_json::nlohmann_json)
