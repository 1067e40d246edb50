#pragma once

#include <algorithm>
#include <variant>
#include <vector>

#include "asr/transcriber.h"
#include "llm/generation/generator.h"
#include "tts/synthesizer.h"

namespace myna::voice {

// The pipelines that a conversation has given work to. They take turns.
class Pipelines {
 public:
  template <class Pipeline>
  void add(Pipeline* pipeline) {
    if (pipeline != nullptr && std::ranges::count(all_, Any(pipeline)) == 0) all_.emplace_back(pipeline);
  }

  // One step of the next that has work, but for long prompts, which would hold up everyone's turns. False if none has.
  bool step() {
    for (std::size_t tried = 0; tried < all_.size(); ++tried) {
      if (std::visit([](auto* pipeline) { return step_briefly(*pipeline); }, all_[next_++ % all_.size()])) return true;
    }
    return false;
  }

  bool read_long_prompts() {
    return std::ranges::any_of(all_, [](const Any& pipeline) {
      Generator* const* generator = std::get_if<Generator*>(&pipeline);
      return generator != nullptr && (*generator)->step();
    });
  }

 private:
  static bool step_briefly(Generator& generator) { return generator.step_without_long_prompts(); }
  static bool step_briefly(auto& pipeline) { return pipeline.step(); }

  using Any = std::variant<Transcriber*, Generator*, Synthesizer*>;

  std::vector<Any> all_;
  std::size_t next_ = 0;
};

}  // namespace myna::voice
