myna_layer(nn myna_ops myna_formats)
