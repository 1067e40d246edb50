#include "asr/load.h"

#include "asr/parakeet/checkpoint.h"
#include "asr/parakeet/model.h"
#include "asr/whisper/model.h"

namespace myna {

std::unique_ptr<Recognizer> load_recognizer(Ops& ops, const std::filesystem::path& path, Precision precision) {
  if (holds_parakeet(path, open_model_file(path)))
    return std::make_unique<Parakeet>(ops, ParakeetCheckpoint(path), precision);
  return std::make_unique<Whisper>(ops, path, precision);
}

}  // namespace myna
