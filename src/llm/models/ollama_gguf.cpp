#include "llm/models/ollama_gguf.h"

#include <algorithm>
#include <array>
#include <string>

// The differences are those that Ollama itself makes up for, in its llama/compat.
namespace myna {
namespace {

// Ollama keeps a template in Go beside the file, and none in it.
constexpr const char* kGemmaTemplate =
    "{{ bos_token }}{% for message in messages %}"
    "{% if message.role == 'system' %}{{ raise_exception('Gemma has no system role') }}{% endif %}"
    "<start_of_turn>{{ 'model' if message.role == 'assistant' else 'user' }}\n"
    "{{ message.content | trim }}<end_of_turn>\n"
    "{% endfor %}{% if add_generation_prompt %}<start_of_turn>model\n{% endif %}";

bool is_ollamas_gemma3(const ModelFile& file) {
  constexpr std::array kOwnKeys{"gemma3.mm.tokens_per_image", "gemma3.rope.global.freq_base",
                                "gemma3.rope.local.freq_base", "tokenizer.ggml.add_padding_token",
                                "tokenizer.ggml.add_unknown_token"};
  return file.string("general.architecture") == "gemma3" &&
         std::ranges::any_of(kOwnKeys, [&](const char* key) { return file.has(key); });
}

}  // namespace

void standardize_ollama_gguf(ModelFile& file) {
  if (!is_ollamas_gemma3(file)) return;
  const auto number_or = [&file](const char* key, double usual) { return file.has(key) ? file.number(key) : usual; };
  auto& keys = file.metadata;
  keys.try_emplace("gemma3.rope.freq_base", number_or("gemma3.rope.global.freq_base", 1e6));
  keys.try_emplace("gemma3.rope.freq_base_swa", number_or("gemma3.rope.local.freq_base", 1e4));
  keys.try_emplace("tokenizer.chat_template", std::string(kGemmaTemplate));
  // All sizes with the long context stretch their global RoPE, and the files leave that out.
  if (number_or("gemma3.context_length", 0) >= 131072 && !file.has("gemma3.rope.scaling.type")) {
    keys["gemma3.rope.scaling.type"] = std::string("linear");
    keys["gemma3.rope.scaling.factor"] = 8.0;
  }
  // The converter long wrote Gemma 2's cap where the model has none.
  if (number_or("gemma3.final_logit_softcapping", 0) == 30) keys.erase("gemma3.final_logit_softcapping");
  // The vision encoder is in the same file.
  std::erase_if(file.tensors,
                [](const auto& tensor) { return tensor.first.starts_with("v.") || tensor.first.starts_with("mm."); });
}

}  // namespace myna
