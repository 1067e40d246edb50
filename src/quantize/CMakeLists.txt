myna_layer(quantize myna_asr myna_llm myna_tts)
