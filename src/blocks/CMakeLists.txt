myna_layer(blocks myna_core)
