#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "documents/document.h"

namespace myna {

// A paragraph, or some sentences of a long one. Each is an utterance of its own, so a reading can resume at any.
struct ScriptEntry {
  std::string text;
  double pause = 0;  // Seconds of silence after it, at the usual speed.
  std::size_t chapter = 0;
  bool ends_passage = false;  // A passage is about a minute of one chapter, which is levelled, encoded and saved whole.
};

// What is said, in order.
std::vector<ScriptEntry> script_of(const Document& document);

}  // namespace myna
