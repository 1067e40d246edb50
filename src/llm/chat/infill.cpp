#include "llm/chat/infill.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <string_view>

#include "llm/chat/prompt.h"

namespace myna {
namespace {

using Tokens = std::vector<int>;

const InfillTokens& infill_tokens_of(const Tokenizer& tokenizer) {
  const std::optional<InfillTokens>& tokens = tokenizer.infill_tokens();
  if (!tokens) fail("the model cannot fill in before a suffix, since it has no fill-in-the-middle tokens");
  return *tokens;
}

void extend(Tokens& tokens, std::span<const int> more) { tokens.insert(tokens.end(), more.begin(), more.end()); }

// A prompt's parts are tokenized apart, as they were in training.
class InfillEncoder {
 public:
  InfillEncoder(const Tokenizer& tokenizer, const InfillRequest& request)
      : tokenizer_(tokenizer), request_(request), tokens_(infill_tokens_of(tokenizer)) {
    for (const std::optional<int> id : {std::optional(tokens_.prefix), std::optional(tokens_.suffix), tokens_.middle,
                                        tokens_.repository, tokens_.file}) {
      if (id) markers_.push_back(*id);
    }
    std::ranges::sort(markers_);
  }

  Tokens text(std::string_view text) const {
    const ByteRange all{0, text.size()};
    return tokenizer_.encode(text, {}, {{&all, 1}, markers_});
  }

  // SentencePiece puts a space before a text, which would be wrong in the middle of one. No token joins a line feed.
  Tokens inner_text(std::string_view inner) const {
    if (!tokenizer_.drops_leading_space()) return text(inner);
    const Tokens start = text("\n");
    const Tokens all = text(std::string("\n").append(inner));
    const auto [in_start, rest] = std::ranges::mismatch(start, all);
    return in_start == start.end() ? Tokens(rest, all.end()) : text(inner);
  }

  Tokens file(const InfillRequest::File& file) const {
    Tokens tokens = heading(tokens_.file, file.name);
    extend(tokens, text(tokens_.file ? file.text : file.text + "\n\n"));
    return tokens;
  }

  // `files` holds the tokens of the files that are shown.
  Tokens prompt(const Tokens& files, std::span<const int> prefix, std::span<const int> suffix) const {
    Tokens prompt;
    if (const std::optional<int> bos = opening_bos(tokenizer_)) prompt.push_back(*bos);
    if (!files.empty()) {
      // No protocol says what the project or the file with the gap are called, so they have llama-server's names.
      if (tokens_.file) extend(prompt, heading(tokens_.repository, "myproject"));
      extend(prompt, files);
      extend(prompt, heading(tokens_.file, "filename"));
    }
    const auto add = [&prompt](int marker, std::span<const int> part) {
      prompt.push_back(marker);
      extend(prompt, part);
    };
    const bool is_suffix_first = request_.suffix_first || !tokens_.middle;
    if (is_suffix_first) add(tokens_.suffix, suffix);
    add(tokens_.prefix, prefix);
    if (!is_suffix_first) add(tokens_.suffix, suffix);
    if (tokens_.middle) prompt.push_back(*tokens_.middle);
    return prompt;
  }

 private:
  Tokens heading(std::optional<int> marker, const std::string& name) const {
    if (!marker) return {};
    Tokens tokens{*marker};
    extend(tokens, inner_text(name + '\n'));
    return tokens;
  }

  const Tokenizer& tokenizer_;
  const InfillRequest& request_;
  InfillTokens tokens_;
  Tokens markers_;
};

}  // namespace

std::vector<int> encode_infill(const Tokenizer& tokenizer, const InfillRequest& request, int context) {
  const InfillEncoder encoder(tokenizer, request);
  Tokens files;
  for (const InfillRequest::File& file : request.files) {
    refuse_far_longer(tokenizer, file.text, context);
    extend(files, encoder.file(file));
    require_room(files.size(), context);
  }
  refuse_far_longer(tokenizer, request.prefix, context);
  refuse_far_longer(tokenizer, request.suffix, context);
  Tokens prompt = encoder.prompt(files, encoder.text(request.prefix), encoder.inner_text(request.suffix));
  require_room(prompt.size(), context);
  return prompt;
}

std::vector<int> encode_infill_within(const Tokenizer& tokenizer, const InfillRequest& request, int most_tokens,
                                      const WarningSink& warn) {
  const InfillEncoder encoder(tokenizer, request);
  const auto room_beside = [most_tokens](std::size_t taken) {
    return std::cmp_greater(most_tokens, taken) ? most_tokens - taken : 0;
  };

  // Of a huge text, only what could come near the gap is tokenized.
  std::string_view before = request.prefix, after = request.suffix;
  while (tokenizer.is_far_longer(before.substr(before.size() / 2), most_tokens))
    before.remove_prefix(before.size() / 2);
  while (tokenizer.is_far_longer(after.substr(0, after.size() / 2), most_tokens)) after.remove_suffix(after.size() / 2);
  const Tokens prefix = encoder.text(before), suffix = encoder.inner_text(after);

  // The prefix says more about the gap, so the suffix is sure of only a quarter of the room.
  const std::size_t room = room_beside(encoder.prompt({}, {}, {}).size());
  const std::size_t prefix_kept = std::min(prefix.size(), room - std::min(suffix.size(), room / 4));
  const std::size_t suffix_kept = std::min(suffix.size(), room - prefix_kept);
  if (prefix_kept + suffix_kept < prefix.size() + suffix.size())
    warn(fmt::format("only the {} tokens nearest to the gap were read, to fit the context", room));

  Tokens files;
  const std::size_t files_room = room_beside(encoder.prompt({0}, prefix, suffix).size() - 1);
  auto unread = request.files.size();
  for (; unread > 0 && !tokenizer.is_far_longer(request.files[unread - 1].text, files_room); --unread) {
    const Tokens file = encoder.file(request.files[unread - 1]);
    if (files.size() + file.size() > files_room) break;
    files.insert(files.begin(), file.begin(), file.end());
  }
  if (unread > 0) warn(fmt::format("the first {} of the other files were left out, to fit the context", unread));
  return encoder.prompt(files, std::span(prefix).last(prefix_kept), std::span(suffix).first(suffix_kept));
}

}  // namespace myna
