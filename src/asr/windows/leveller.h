#pragma once

#include "asr/windows/window.h"

namespace myna {

// Turns up speech that is far quieter than the rest of its window, which a recogniser would take for background and
// skip.
void level_speech(Window& window);

}  // namespace myna
