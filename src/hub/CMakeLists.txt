myna_layer(hub myna_llm myna_tts CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json)
