myna_layer(tts myna_nn myna_text myna_dsp)
