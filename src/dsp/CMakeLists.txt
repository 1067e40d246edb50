myna_layer(dsp myna_ops)
