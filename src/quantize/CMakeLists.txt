myna_layer(quantize myna_asr myna_llm myna_tts)
target_compile_options(myna_quantize PRIVATE ${myna_search_options}) # Error feedback vectorises in the same way.
myna_embed(myna_quantize report/page.css report_page_css)
