#pragma once

#include "llm/generation/generator.h"

// How much a generator can hold, given what is asked of it and its devices' free memory.
namespace myna {

inline constexpr int kMostDraft = 64;
inline constexpr int kPromptRows = 512;  // The most rows of prompts in a step, which is enough for full speed.

struct Capacity {
  int context;
  CacheSize cache;
  int independent_rows;  // As in DeviceTraits.
};

// The cache of a generator that writes that many texts at once.
CacheSize cache_for(CacheType type, int tokens, int streams);

// Throws if the options are out of range, or the context that they ask for does not fit.
Capacity fit_to_devices(const Ops& ops, const LanguageModel& model, const GeneratorOptions& options);

}  // namespace myna
