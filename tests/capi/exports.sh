#!/usr/bin/env bash
# Usage: exports.sh NM LIBRARY HEADER
# The library exports the functions that the header declares, and nothing else.
set -euo pipefail

declared=$(sed -nE 's/^MYNA_API .*\b(myna_[a-z_]+)\(.*/\1/p' "$3" | sort)
exported=$("$1" --dynamic --defined-only --format=just-symbols "$2" | sort)
[[ -n $declared ]]
diff <(echo "$declared") <(echo "$exported")
