myna_layer(voice myna_runtime myna_media PkgConfig::speexdsp)
