#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "text/chat/reply_parser.h"

namespace myna::server {

// A run of a reply that is all of one kind.
struct Block {
  enum class Kind : std::uint8_t { reasoning, text, call };

  Kind kind = Kind::text;
  std::string call_id, name;  // Of a call.
  std::string text;           // So far. A call's is its arguments.
};

// Anthropic's messages and OpenAI's responses are both a list of blocks, each of which opens, grows and closes before
// the next opens. This cuts a reply's deltas into those steps, and a protocol words them.
class BlockWriter {
 public:
  virtual ~BlockWriter() = default;

 protected:
  void write(const Reply& delta);
  void close_last();

 private:
  virtual void open(const Block& block) = 0;
  virtual void grow(const Block& block, std::string_view piece) = 0;
  virtual void close(const Block& block) = 0;

  void begin(Block block);
  void append(Block::Kind kind, std::string_view piece);

  std::optional<Block> last_;
};

// The arguments of a call as an object. It is empty if a limit cut them short.
nlohmann::ordered_json call_arguments(std::string_view text);

}  // namespace myna::server
