#include "myna.h"

const char* myna_version() { return MYNA_VERSION; }
