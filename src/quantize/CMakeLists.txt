myna_layer(quantize myna_asr myna_llm myna_tts)
myna_embed(myna_quantize report/page.css report_page_css)
