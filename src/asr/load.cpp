#include "asr/load.h"

#include "asr/whisper/model.h"

namespace myna {

std::unique_ptr<Recognizer> load_recognizer(Ops& ops, const std::filesystem::path& path, Precision precision) {
  return std::make_unique<Whisper>(ops, path, precision);
}

}  // namespace myna
