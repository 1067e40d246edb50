#include "server/routes/prompts.h"

#include <algorithm>
#include <utility>

#include "formats/excerpt.h"
#include "runtime/loaded_models.h"
#include "server/routes/generation.h"

namespace myna::server {

std::vector<Field> listed_texts(const Field& given, std::size_t most) {
  const Json& json = given.json();
  if (!json.is_array() || std::ranges::any_of(json, &Json::is_number)) return {given};
  given.expect(!json.empty(), "at least one text");
  return given.elements(most);
}

Field unwrapped(const Field& text) {
  if (!text.json().is_object()) return text;
  text["multimodal_data"].forbid("the model reads only text");
  return text["prompt_string"];
}

std::vector<int> read_tokens(const Field& given, const Tokenizer& tokenizer, EncodeOptions options) {
  given.expect(given.json().is_array() || given.json().is_string(), "a string, or an array of strings and token ids,");
  std::vector<int> tokens;
  for (const Json& part : given.json()) {  // A lone string iterates as itself.
    if (part.is_string()) {
      const auto& text = part.get_ref<const std::string&>();
      require(!tokenizer.is_far_longer(text, kMaxListedTokens), "expected at most {} tokens, found far more",
              kMaxListedTokens);
      const std::vector<int> encoded = tokenizer.encode(text, options);
      tokens.insert(tokens.end(), encoded.begin(), encoded.end());
    } else if (part.is_number_unsigned() && part.get<double>() < tokenizer.size()) {
      tokens.push_back(part.get<int>());
    } else {
      given.refuse_because(
          fmt::format("{} is neither a string nor a token id below {}", excerpt(to_text(part)), tokenizer.size()));
    }
    options.add_special = false;
    require(tokens.size() <= kMaxListedTokens, "expected at most {} tokens, found {}", kMaxListedTokens, tokens.size());
  }
  return tokens;
}

std::vector<ChatPrompt> read_prompts(const Request& request, const Field& given, const LoadedLanguageModel& model,
                                     ChatRequest answer) {
  const Tokenizer& tokenizer = model.model.tokenizer;
  answer.grammar = answer_grammar(answer, tokenizer);  // A schema is compiled once, not for each prompt.
  answer.schema = nullptr;
  const auto turn = turn_to_tokenize(request);
  std::vector<ChatPrompt> prompts;
  for (const Field& listed : listed_texts(given, kMaxChoices)) {
    const Field text = unwrapped(listed);
    if (text.json().is_string()) {
      prompts.push_back(prepare_completion(model, text.text(), answer));
      continue;
    }
    text.expect(!answer.suffix, "a string, since there is a suffix,");
    std::vector<int> tokens = read_tokens(text, tokenizer, {.add_special = true, .parse_special = true});
    text.expect(!tokens.empty(), "at least one token");
    prompts.push_back(prepare_completion(model, std::move(tokens), answer));
  }
  return prompts;
}

}  // namespace myna::server
