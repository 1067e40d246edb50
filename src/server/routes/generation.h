#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/jobs/generation.h"
#include "server/results.h"
#include "server/routes/api.h"

// What every protocol for language models shares. A protocol translates its request into a ChatRequest, prepares a
// prompt from that, and words the GenerationUpdates that come of it.
namespace myna::server {

inline constexpr int kMaxChoices = 64;  // Of one request.
inline constexpr int kMaxAlternatives = 20;

// Tokenizing takes dozens of times a text's size, so large requests do it one at a time, while they hold this.
[[nodiscard]] std::unique_lock<std::mutex> turn_to_tokenize(const Request& request);

// Renders and tokenizes a chat in its turn. Its warnings become the request's.
ChatPrompt chat_prompt(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat);

// The length of a chat's prompt. Unless the chat is to be truncated, that may be past the model's context.
std::size_t count_prompt_tokens(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat);

// The texts that one request generates. They start at once, count towards the metrics, and end when this is dropped.
class Texts {
 public:
  // The texts of a prompt follow each other, and so do their seeds.
  Texts(const Api& api, const Request& request, std::shared_ptr<LoadedLanguageModel> model,
        std::span<const ChatPrompt> prompts, int per_prompt = 1);

  // The next update of any text, or nothing at the end. The first of each text is empty. It keeps `events` alive.
  std::optional<GenerationUpdate> next(EventStream* events = nullptr);

  std::vector<GenerationUpdate> join();  // Waits for the end, and gives each text whole.

  // A response in the request's protocol, whose events `send_all` sends. A refusal still gets its own status.
  Response stream(std::function<void(Texts&, EventStream&)> send_all) &&;

  bool have_ended() const { return running_ == 0; }  // The last update has been given.

  // Of the texts that have ended. A prompt counts once, however many texts it has.
  const GenerationUsage& usage() const { return usage_; }

 private:
  void count(const GenerationUpdate& last);

  const Api& api_;
  const Request& request_;
  int per_prompt_;
  std::size_t running_;
  GenerationUsage usage_;
  Results<Task<GenerationUpdate>> results_;
};

std::string_view token_text(const Tokenizer& tokenizer, int id);
double json_safe(float log_probability);  // JSON has no infinity.

// An array with the "token", "logprob", "bytes" and "top_logprobs" of each token, as OpenAI and Ollama have them.
Json token_log_probabilities(const Tokenizer& tokenizer, std::span<const GeneratedToken> tokens);

}  // namespace myna::server
