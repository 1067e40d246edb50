#pragma once

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "asr/parakeet/checkpoint.h"
#include "asr/parakeet/model.h"
#include "core/atomic_file.h"
#include "support/formula_tensors.h"
#include "support/recorded.h"

namespace myna::test {

// Writes the tiny random model of record_parakeet.py as a Hugging Face folder, with `changes` merged into its config.
inline void write_tiny_parakeet(const std::filesystem::path& folder,
                                const nlohmann::json& changes = nlohmann::json::object()) {
  const nlohmann::json& tiny = recorded("parakeet.json")["tiny"];
  nlohmann::json config = tiny["config"];
  config.merge_patch(changes);
  nlohmann::json vocabulary;
  for (const char* piece : {"▁a",   "b",   "▁c", "▁d",  "<unk>", "<|predict_lang|>",
                            "▁the", ".",   "a",  "c",   "d",     "é",
                            "▁",    "▁да", "A",  "B",   "C",     "▁e",
                            "e",    "?",   ",",  "▁ab", "D"}) {
    const std::size_t id = vocabulary.size();
    vocabulary[piece] = id;
  }
  write_file_atomically(folder / "config.json", config.dump());
  write_file_atomically(folder / "tokenizer.json", nlohmann::json{{"model", {{"vocab", vocabulary}}}}.dump());
  write_file_atomically(folder / "model.safetensors", safetensors_file(FormulaTensors(tiny["tensors"]).tensors));
}

// The logits at each step of a record's greedy search, [steps, logits].
inline Tensor logits_along(Ops& ops, const Parakeet& model, Tensor encoded, const nlohmann::json& record) {
  const Transducer& transducer = model.transducer();
  const Tensor frames = transducer.project_frames(ops, encoded);
  const Tensor state = ops.gather_rows(transducer.empty_text(), ops.upload_table(std::array{0}));
  const Tensor logits = ops.temporary(static_cast<int>(record["tokens"].size()), model.config().logit_count());
  for (int step = 0, frame = 0; step < logits.rows; frame += record["durations"][step++].get<int>()) {
    const Tensor own = ops.gather_rows(frames, ops.upload_table(std::array{frame}));
    ops.copy(transducer.logits(ops, own, transducer.predictions(state)), logits.slice_rows(step, 1));
    const int token = record["tokens"][step];
    if (token != model.config().blank()) transducer.append(ops, state, ops.upload_table(std::array{token}));
  }
  return logits;
}

}  // namespace myna::test
