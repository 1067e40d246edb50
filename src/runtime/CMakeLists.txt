myna_layer(runtime myna_asr myna_llm myna_tts myna_documents myna_media myna_hub)
