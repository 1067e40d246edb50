#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace myna {

// What a model is for. The values are those of myna_model_kind in myna.h, so they never change.
enum class ModelRole : std::uint8_t {
  transcription = 1,
  vad,          // Finds the stretches of a recording that hold speech.
  speech,       // Turns text into sound.
  language,     // Continues a text. A LoRA adapter for such a model has this role too.
  embedding,    // Turns a text into a vector.
  reranking,    // Scores a text's relevance to a query.
  codec,        // The part of a speech model that turns audio into codes and back.
  diarization,  // Tells who speaks when: a segmentation network, or the speaker embedder that goes with it.
};

constexpr std::string_view role_name(ModelRole role) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"transcription", "VAD", "speech", "language", "embedding", "reranking", "codec", "diarization"});
  return kNames.at(static_cast<std::size_t>(role) - 1);
}

}  // namespace myna
