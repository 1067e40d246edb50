myna_embed(myna_asr ${CMAKE_CURRENT_LIST_DIR}/page.css transcript_page_css)
myna_embed(myna_asr ${CMAKE_CURRENT_LIST_DIR}/page.js transcript_page_js)
