#include "text/chat/reply_parser.h"

#include <utility>

#include "core/random_id.h"
#include "text/chat/call_reader.h"
#include "text/utf8.h"

namespace myna {
namespace {

using chat::Cursor;

// Held text is read again from its start. Past this size that waits until it has grown by an eighth, so that a long
// call takes linear time.
constexpr std::size_t eager_bytes = 512;

constexpr int call_id_letters = 9;  // Some templates refuse any other length.

}  // namespace

class ReplyParser::State {
 public:
  explicit State(ReplyFormat format) : format_(std::move(format)), drops_space_(format_.starts_in_reasoning) {}

  bool in_reasoning() const {
    return phase_ == Phase::reasoning || (phase_ == Phase::start && format_.starts_in_reasoning);
  }

  Reply push(std::string_view piece, bool is_last) {
    unfinished_character_ += piece;
    const std::size_t whole = is_last ? unfinished_character_.size() : complete_prefix_length(unfinished_character_);
    held_ += valid_utf8(std::string_view(unfinished_character_).substr(0, whole));
    unfinished_character_.erase(0, whole);
    if (!is_last && held_.size() < retry_size_) return {};

    Reply delta;
    std::string_view rest = held_;
    while (!rest.empty()) {
      Cursor in(rest, is_last);
      Step step = read_step(in);
      if (in.starved()) break;
      apply(std::move(step), delta);
      rest.remove_prefix(in.position());
    }
    held_.erase(0, held_.size() - rest.size());
    retry_size_ = held_.size() > eager_bytes ? held_.size() + held_.size() / 8 : 0;
    if (is_last && phase_ != Phase::reasoning) delta.content += std::exchange(space_, "");
    return delta;
  }

 private:
  enum class Phase { start, reasoning, before_content, content, after_call };

  // What the next few bytes turned out to be.
  struct Step {
    Phase next;
    std::string_view text = {};
    std::optional<ToolCall> call = {};
    bool is_marker = false;
  };

  static Step marker(Phase next) { return {.next = next, .is_marker = true}; }

  static Step plain_byte(Cursor& in, Phase phase) {
    in.take();
    return {phase, in.since(0)};
  }

  Step read_step(Cursor& in) const {
    if (chat::white_space.find(in.peek()) != std::string_view::npos && phase_ != Phase::after_call)
      return plain_byte(in, phase_);
    switch (phase_) {
      case Phase::start:
        if (in.accept(format_.reasoning_open)) return marker(Phase::reasoning);
        return {format_.starts_in_reasoning ? Phase::reasoning : Phase::before_content};
      case Phase::reasoning:
        return in.accept(format_.reasoning_close) ? marker(Phase::before_content) : plain_byte(in, phase_);
      case Phase::before_content:
        if (in.accept(format_.content_open) || (format_.calls && in.accept(format_.calls->remark_open)))
          return marker(Phase::content);
        return {Phase::content};
      case Phase::content: return read_content(in);
      case Phase::after_call: break;
    }
    return read_after_call(in);
  }

  Step read_content(Cursor& in) const {
    if (in.accept(format_.content_close)) return marker(Phase::content);
    if (!format_.calls) return plain_byte(in, phase_);
    if (in.accept(format_.calls->remark_close)) return marker(Phase::before_content);
    chat::CallReader reader(in, *format_.calls, *format_.tools);
    return reader.read_opening() ? read_call(in, reader) : plain_byte(in, phase_);
  }

  Step read_after_call(Cursor& in) const {
    chat::CallReader reader(in, *format_.calls, *format_.tools);
    in.skip_space();
    if (!format_.calls->next.empty() && reader.read(format_.calls->next)) return read_call(in, reader);
    reader.read(format_.calls->end);
    return marker(Phase::content);
  }

  static Step read_call(Cursor& in, chat::CallReader& reader) {
    if (auto call = reader.read_rest()) return {.next = Phase::after_call, .call = std::move(call), .is_marker = true};
    return {Phase::content, in.since(0)};
  }

  void apply(Step step, Reply& delta) {
    phase_ = step.next;
    if (step.is_marker) {
      space_.clear();
      drops_space_ = true;
    }
    if (step.call) {
      if (step.call->id.empty()) step.call->id = random_id("", call_id_letters);
      delta.tool_calls.push_back(std::move(*step.call));
    }
    if (!chat::strip(step.text).empty()) {
      std::string& out = phase_ == Phase::reasoning ? delta.reasoning : delta.content;
      out.append(std::exchange(space_, "")).append(step.text);
      drops_space_ = false;
    } else if (!drops_space_) {
      (phase_ == Phase::content && !format_.calls && format_.content_close.empty() ? delta.content : space_) +=
          step.text;
    }
  }

  ReplyFormat format_;
  Phase phase_ = Phase::start;
  std::string unfinished_character_, held_;
  std::size_t retry_size_ = 0;
  std::string space_;  // White space that is dropped if a marker follows.
  bool drops_space_;   // A marker came last.
};

Reply& Reply::operator+=(const Reply& delta) {
  reasoning += delta.reasoning;
  content += delta.content;
  for (const ToolCall& call : delta.tool_calls) {
    if (call.name.empty() && !tool_calls.empty()) {
      tool_calls.back().arguments += call.arguments;
    } else {
      tool_calls.push_back(call);
    }
  }
  return *this;
}

ReplyParser::ReplyParser(ReplyFormat format) : state_(std::make_unique<State>(std::move(format))) {}
ReplyParser::ReplyParser(ReplyParser&&) noexcept = default;
ReplyParser& ReplyParser::operator=(ReplyParser&&) noexcept = default;
ReplyParser::~ReplyParser() = default;

Reply ReplyParser::push(std::string_view piece) { return state_->push(piece, false); }
Reply ReplyParser::finish() { return state_->push("", true); }
bool ReplyParser::in_reasoning() const { return state_->in_reasoning(); }

}  // namespace myna
