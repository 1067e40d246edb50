#include "voice/response.h"

#include <utility>

#include "core/error.h"
#include "voice/observer.h"

namespace myna::voice {

Response::Response(ResponseOptions options, History& history, Observer& observer, Cue cue,
                   std::unique_ptr<ReplyStream> draft)
    : options_(std::move(options)),
      history_(history),
      observer_(observer),
      reply_(std::move(draft)),
      stage_start_(cue.time),
      delays_{.silence = cue.silence} {}

void Response::step() {
  try {
    if (!done()) advance();
  } catch (const Error&) {
    failure_ = std::current_exception();
    finish(Status::failed);
  }
}

void Response::advance() {
  if (stage_ == Stage::transcription) {
    if (std::ranges::any_of(options_.input ? *options_.input : history_.items(), &Item::awaits_transcript)) return;
    end_stage(Stage::transcription, delays_.transcription);
    begin_reply();
  }
  reply_->advance();
  if (reply_->was_only_markup() && output_.empty() && !std::exchange(has_asked_again_, true)) ask_for_plain_words();
  if (reply_->has_begun()) end_stage(Stage::first_token, delays_.first_token);
  if (!observer_.has_room()) return;
  pass_on(reply_->take_output());
  for (const std::string& line : reply_->take_warnings()) observer_.warned(line);
  if (!reply_->done()) return;

  if (open_item() != nullptr) end_item(reply_->was_cut_short() ? Item::Status::incomplete : Item::Status::completed);
  for (const ToolCall& call : reply_->calls()) {
    begin_item({.kind = Item::Kind::call, .text = call.arguments, .call_id = random_id("call_"), .tool = call.name});
    end_item(Item::Status::completed);
  }
  finish(reply_->was_cut_short() ? Status::too_long : Status::completed);
}

void Response::begin_reply() {
  follows_ = history_.items().empty() ? "" : history_.items().back()->id;
  if (options_.script) {
    reply_ = std::make_unique<ReplyStream>(*options_.script, options_.speaking);
    return;
  }
  const ChatPrompt prompt = fit_prompt(options_.prompt, items_to_read());
  if (reply_ && reply_->answers(prompt)) return;
  reply_ = std::make_unique<ReplyStream>(*options_.prompt.generator, prompt, options_.speaking);
}

// The user would wait in silence. The prompt is cached by now, so the second answer starts at once.
void Response::ask_for_plain_words() {
  PromptOptions plain = options_.prompt;
  plain.request.grammar = R"(root ::= [^<\[{`\n ] [^<\[{]*)";
  reply_ = std::make_unique<ReplyStream>(*plain.generator, fit_prompt(plain, items_to_read()), options_.speaking);
}

// What an aside has no room for, the conversation must not forget. Nor does an input of its own lose what that has.
Items Response::items_to_read() const {
  if (!options_.input && !options_.is_aside) return history_.items();
  if (!options_.input) return copies_of(history_.items());
  Items copies = copies_of(*options_.input);
  for (const auto& item : copies) item->is_forgotten = false;
  return copies;
}

void Response::pass_on(const SpeechOutput& output) {
  if (output.text.empty() && output.samples.empty()) return;
  if (!output.samples.empty()) end_stage(Stage::first_audio, delays_.first_audio);
  const bool is_spoken = options_.speaking.synthesizer != nullptr;
  if (output_.empty()) begin_item({.kind = Item::Kind::assistant, .is_spoken = is_spoken});

  Item& message = *output_.back();
  if (message.is_spoken) {
    message.add_speech(output.text, static_cast<double>(output.samples.size()) / options_.speaking.sample_rate);
  } else {
    message.text += output.text;
  }
  observer_.output_grew(*this, output.text, output.samples);
  sent_ = output;
}

void Response::finish(Status status) {
  if (done()) return;
  if (Item* message = open_item()) {
    if (message->is_spoken) message->keep_heard(message->seconds);  // Its last piece may have been sent only in part.
    end_item(Item::Status::incomplete);
  }
  if (reply_) usage_ = std::exchange(reply_, nullptr)->usage();
  status_ = status;
  observer_.response_ended(*this);
}

Item* Response::open_item() const {
  return !output_.empty() && output_.back()->status == Item::Status::in_progress ? output_.back().get() : nullptr;
}

void Response::begin_item(Item item) {
  item.id = random_id("item_");
  item.status = Item::Status::in_progress;
  output_.push_back(std::make_shared<Item>(std::move(item)));
  if (!options_.is_aside) {
    const bool has_place = follows_.empty() || history_.find(follows_) != nullptr;
    history_.insert(output_.back(), has_place ? std::optional(follows_) : std::nullopt);
    follows_ = output_.back()->id;
  }
  observer_.output_started(*this);
}

void Response::end_item(Item::Status status) {
  output_.back()->status = status;
  observer_.output_ended(*this);
}

void Response::end_stage(Stage stage, double& delay) {
  if (stage_ != stage) return;
  const Clock::time_point now = Clock::now();
  delay = std::chrono::duration<double>(now - std::exchange(stage_start_, now)).count();
  stage_ = static_cast<Stage>(static_cast<int>(stage) + 1);
}

}  // namespace myna::voice
