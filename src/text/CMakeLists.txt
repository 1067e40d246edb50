myna_layer(text myna_formats PkgConfig::pcre2 PkgConfig::utf8proc)
