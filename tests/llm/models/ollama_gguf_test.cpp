#include "llm/models/ollama_gguf.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>

#include "text/chat/chat_template.h"

namespace myna::test {
namespace {

ModelFile gemma3(std::int64_t context) {
  return {.tensors = {{"token_embd.weight", {}}, {"v.patch_embedding.weight", {}}, {"mm.mm_soft_emb_norm.weight", {}}},
          .metadata = {{"general.architecture", std::string("gemma3")},
                       {"gemma3.context_length", context},
                       {"gemma3.final_logit_softcapping", 30.0}}};
}

ModelFile standardized(std::int64_t context) {
  ModelFile file = gemma3(context);
  file.metadata["gemma3.rope.local.freq_base"] = 20000.0;
  standardize_ollama_gguf(file);
  return file;
}

TEST(OllamaGguf, Gemma3GetsTheSettingsThatItsFilesLeaveOut) {
  const ModelFile file = standardized(131072);
  EXPECT_EQ(file.number("gemma3.rope.freq_base"), 1e6);
  EXPECT_EQ(file.number("gemma3.rope.freq_base_swa"), 20000);
  EXPECT_EQ(file.number("gemma3.rope.scaling.factor"), 8);
  EXPECT_FALSE(file.has("gemma3.final_logit_softcapping"));
  EXPECT_THAT(file.tensors, testing::ElementsAre(testing::Key("token_embd.weight")));
  EXPECT_FALSE(standardized(32768).has("gemma3.rope.scaling.factor"));
}

TEST(OllamaGguf, Gemma3ConversesInItsOwnFormat) {
  const ChatTemplate chat(standardized(32768).string("tokenizer.chat_template"), "<bos>", "<eos>");
  const auto messages = nlohmann::ordered_json::parse(R"([{"role": "system", "content": "Be kind."},
      {"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}, {"role": "user", "content": "Bye."}])");
  EXPECT_EQ(chat.render(messages, nullptr).text,
            "<bos><start_of_turn>user\nBe kind.\n\nHi.<end_of_turn>\n<start_of_turn>model\nHello.<end_of_turn>\n"
            "<start_of_turn>user\nBye.<end_of_turn>\n<start_of_turn>model\n");
}

TEST(OllamaGguf, AnotherConvertersFileIsLeftAsItIs) {
  ModelFile file = gemma3(131072);
  standardize_ollama_gguf(file);
  EXPECT_EQ(file.metadata, gemma3(131072).metadata);
}

}  // namespace
}  // namespace myna::test
