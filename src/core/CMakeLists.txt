myna_layer(core fmt::fmt Threads::Threads)
