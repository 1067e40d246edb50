#include "text/byte_pair_encoder.h"

#include "core/error.h"
#include "text/tokenizer/symbol_merger.h"
#include "text/utf8.h"

namespace myna {

BytePairEncoder::BytePairEncoder(std::span<const std::string> tokens)
    : index_(tokens), pre_tokenizer_({kGpt2Pattern}) {}

std::vector<int> BytePairEncoder::encode(std::string_view text) const {
  check_text_size(text);
  const std::string valid = valid_utf8(text);
  SymbolMerger merger;
  std::vector<Symbol> symbols;
  std::vector<int> ids;
  for (const std::string_view word : pre_tokenizer_.split(valid)) {
    if (const int id = index_.id_of(word); id != kNoToken) {
      ids.push_back(id);
      continue;
    }
    symbols.clear();
    for (int at = 0; at < std::ssize(word); ++at) symbols.push_back({index_.id_of(word.substr(at, 1)), at, at + 1});
    merger.merge(symbols, [&](Symbol left, Symbol right) {
      const int id = index_.id_of(word.substr(left.begin, right.end - left.begin));
      return Merge{.id = id, .rank = static_cast<float>(id)};
    });
    for (const Symbol& symbol : symbols) {
      require(symbol.id != kNoToken, "the vocabulary has no token for the byte {:#04x}",
              static_cast<unsigned char>(word[symbol.begin]));
      ids.push_back(symbol.id);
    }
  }
  return ids;
}

}  // namespace myna
