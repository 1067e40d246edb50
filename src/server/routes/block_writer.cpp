#include "server/routes/block_writer.h"

#include <span>
#include <utility>

#include "server/api_error.h"
#include "server/json.h"

namespace myna::server {

void BlockWriter::write(const Reply& delta) {
  std::span calls(delta.tool_calls);
  // The rest of a call that is open came before anything else in the delta.
  for (; !calls.empty() && calls.front().name.empty(); calls = calls.subspan(1)) {
    append(Block::Kind::call, calls.front().arguments);
  }
  append(Block::Kind::reasoning, delta.reasoning);
  append(Block::Kind::text, delta.content);
  for (const ToolCall& call : calls) {
    if (!call.name.empty()) begin({.kind = Block::Kind::call, .call_id = call.id, .name = call.name});
    append(Block::Kind::call, call.arguments);
  }
}

void BlockWriter::close_last() {
  if (last_) close(*last_);
  last_.reset();
}

void BlockWriter::begin(Block block) {
  close_last();
  open(last_.emplace(std::move(block)));
}

void BlockWriter::append(Block::Kind kind, std::string_view piece) {
  if (piece.empty()) return;
  if (!last_ || last_->kind != kind) begin({.kind = kind});
  last_->text += piece;
  grow(*last_, piece);
}

Json call_arguments(std::string_view text) {
  try {
    return parse_object(text);
  } catch (const ApiError&) {
    return Json::object();
  }
}

}  // namespace myna::server
