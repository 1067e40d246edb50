#include "text/chat/reply_parser.h"

#include <algorithm>
#include <utility>

#include "core/random_id.h"
#include "text/chat/call_reader.h"
#include "text/utf8.h"

namespace myna {
namespace {

using chat::Cursor;

// Held text is read again from its start, but only once it has grown by this fraction, so a long call takes linear
// time.
constexpr std::size_t retry_divisor = 256;

constexpr int call_id_letters = 9;  // Some templates refuse any other length.

}  // namespace

class ReplyParser::State {
 public:
  explicit State(ReplyFormat format)
      : format_(std::move(format)),
        drops_space_(!format_.continues &&
                     (format_.starts_in_reasoning || format_.starts_in_answer || format_.starts_with_space)) {
    if (format_.continues) phase_ = format_.starts_in_reasoning ? Phase::reasoning : Phase::content;
  }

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
      if (format_.streams_calls) stream(step, in.starved(), delta);
      if (in.starved()) break;
      keep_reasoning_in_content(step, in.since(0), delta);
      apply(std::move(step), delta);
      rest.remove_prefix(in.position());
    }
    held_.erase(0, held_.size() - rest.size());
    retry_size_ = held_.size() + held_.size() / retry_divisor;
    if (is_last && phase_ != Phase::reasoning) delta.content += std::exchange(space_, "");
    return delta;
  }

 private:
  enum class Phase { start, reasoning, before_content, content, after_call };

  // What the next few bytes turned out to be.
  struct Step {
    Phase next;
    std::string_view text = {};
    ToolCall call = {};  // As much of one as was read. If it is malformed, its bytes are the text too.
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
      case Phase::before_content: return read_before_content(in);
      case Phase::content: return read_content(in);
      case Phase::after_call: break;
    }
    return read_after_call(in);
  }

  Step read_before_content(Cursor& in) const {
    const auto accept = [&in](const std::string& text) { return in.accept(text); };
    if (accept(format_.reasoning_open)) return marker(Phase::reasoning);  // gpt-oss may reason in several messages.
    if (accept(format_.content_open) || std::ranges::any_of(format_.other_content_opens, accept) ||
        (format_.calls && accept(format_.calls->remark_open)))
      return marker(Phase::content);
    return {Phase::content};
  }

  Step read_content(Cursor& in) const {
    if (in.accept(format_.content_close)) return marker(Phase::content);
    if (format_.calls) {
      if (in.accept(format_.calls->remark_close)) return marker(Phase::before_content);
      chat::CallReader reader(in, *format_.calls, *format_.tools);
      if (reader.read_opening()) return read_call(in, reader);
    }
    return in.accept(format_.turn_close) ? marker(Phase::content) : plain_byte(in, phase_);
  }

  Step read_after_call(Cursor& in) const {
    chat::CallReader reader(in, *format_.calls, *format_.tools);
    in.skip_space();
    if (!format_.calls->next.empty() && reader.read(format_.calls->next)) return read_call(in, reader);
    reader.read(format_.calls->end);
    return marker(Phase::content);
  }

  static Step read_call(Cursor& in, chat::CallReader& reader) {
    if (reader.read_rest()) return {.next = Phase::after_call, .call = reader.call(), .is_marker = true};
    return {Phase::content, in.since(0), reader.call()};
  }

  static void add_call(ToolCall call, Reply& delta) {
    if (call.id.empty()) call.id = random_id("", call_id_letters);
    delta.tool_calls.push_back(std::move(call));
  }

  // Sends what is new of the step's call. That cannot be taken back, so it does not become content if it is malformed.
  void stream(Step& step, bool is_unfinished, Reply& delta) {
    ToolCall call = std::exchange(step.call, {});
    if (call.name.empty()) return;
    step = marker(step.next);
    const std::size_t sent = std::exchange(streamed_bytes_, is_unfinished ? call.arguments.size() : 0);
    if (sent == 0) return add_call(std::move(call), delta);
    if (sent < call.arguments.size()) delta.tool_calls.push_back({.arguments = call.arguments.substr(sent)});
  }

  // `bytes` are all that the step has read.
  void keep_reasoning_in_content(const Step& step, std::string_view bytes, Reply& delta) {
    if (format_.reasoning_format != ReasoningFormat::none &&
        format_.reasoning_format != ReasoningFormat::deepseek_legacy)
      return;
    if (phase_ != Phase::reasoning && step.next == Phase::reasoning) {
      delta.content += format_.reasoning_open;  // Also if the prompt has written it.
    } else if (phase_ == Phase::reasoning || (phase_ == Phase::before_content && drops_space_ && !step.text.empty())) {
      delta.content += bytes;
    }
  }

  void apply(Step step, Reply& delta) {
    const bool reasons_again = phase_ == Phase::before_content && step.next == Phase::reasoning;
    if (reasons_again && format_.reasoning_format != ReasoningFormat::none) delta.reasoning += '\n';
    phase_ = step.next;
    if (step.is_marker) {
      space_.clear();
      drops_space_ = true;
    }
    if (step.is_marker && !step.call.name.empty()) add_call(std::move(step.call), delta);
    if (phase_ == Phase::reasoning && format_.reasoning_format == ReasoningFormat::none) return;
    if (!chat::strip(step.text).empty()) {
      std::string& out = phase_ == Phase::reasoning ? delta.reasoning : delta.content;
      out.append(std::exchange(space_, "")).append(step.text);
      drops_space_ = false;
    } else if (!drops_space_) {
      (phase_ == Phase::content && !format_.calls && format_.content_close.empty() && format_.turn_close.empty()
           ? delta.content
           : space_) += step.text;
    }
  }

  ReplyFormat format_;
  Phase phase_ = Phase::start;
  std::string unfinished_character_, held_;
  std::size_t retry_size_ = 0;
  std::size_t streamed_bytes_ = 0;  // Of the arguments of the call that is held.
  std::string space_;               // White space that is dropped if a marker follows.
  bool drops_space_;                // A marker came last.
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
