myna_layer(hub myna_core CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json)
