myna_layer(llm myna_nn myna_text)
