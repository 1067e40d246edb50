#include "asr/load.h"

#include "asr/parakeet/checkpoint.h"
#include "asr/parakeet/model.h"
#include "asr/whisper/checkpoint.h"
#include "asr/whisper/model.h"

namespace myna {

std::unique_ptr<Recognizer> load_recognizer(Ops& ops, const std::filesystem::path& path, Precision precision,
                                            const VocabularySource& vocabulary_source) {
  ModelFile file = open_model_file(path);
  if (holds_parakeet(path, file)) return std::make_unique<Parakeet>(ops, ParakeetCheckpoint(path), precision);
  return std::make_unique<Whisper>(ops, WhisperCheckpoint(path, std::move(file), vocabulary_source), precision);
}

}  // namespace myna
