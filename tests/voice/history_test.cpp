#include "voice/history.h"

#include "core/random_id.h"
#include "support/files.h"
#include "voice/prompt.h"

namespace myna::voice {
namespace {

using ::testing::ElementsAre;
using Kind = Item::Kind;

std::shared_ptr<Item> item(Kind kind, const std::string& text, const std::string& id = random_id("item_")) {
  return std::make_shared<Item>(Item{.id = id, .kind = kind, .text = text, .call_id = "call", .tool = "clock"});
}

Item two_sentences() {
  Item speech{.kind = Kind::assistant, .is_spoken = true};
  speech.add_speech("One two three.", 0.25);
  speech.add_speech("", 0.75);
  speech.add_speech(" Four five six seven.", 2);
  return speech;
}

std::string heard_by(double second, Item speech = two_sentences()) {
  speech.keep_heard(second);
  return speech.text;
}

TEST(Item, KeepsOnlyTheWholeWordsThatWereHeard) {
  EXPECT_EQ(heard_by(0), "");
  EXPECT_EQ(heard_by(0.1), "");
  EXPECT_EQ(heard_by(0.6), "One two");
  EXPECT_EQ(heard_by(1), "One two three.");
  EXPECT_EQ(heard_by(2), "One two three. Four five");
  EXPECT_EQ(heard_by(3), two_sentences().text);
}

TEST(Item, DoesNotTakeAPieceThatWasCutOffForAFastOne) {
  Item speech{.status = Item::Status::in_progress};
  speech.add_speech("One two three four five six seven eight.", 0.5);
  EXPECT_EQ(heard_by(0.5, speech), "One two");
}

TEST(Item, NeverKeepsMoreForHearingLess) {
  Item speech = two_sentences();
  speech.add_speech(" **", 0);
  speech.add_speech("你好世界。", 1);
  std::string earlier;
  for (int centiseconds = 0; centiseconds <= 400; ++centiseconds) {
    const std::string text = heard_by(centiseconds / 100.0, speech);
    ASSERT_TRUE(text.starts_with(earlier) && speech.text.starts_with(text)) << centiseconds;
    ASSERT_TRUE(text == speech.text || static_cast<unsigned char>(text.empty() ? 0 : text.back()) < 128) << text;
    earlier = text;
  }
}

TEST(History, InsertsWhereItIsTold) {
  History history;
  history.insert(item(Kind::user, "", "b"));
  history.insert(item(Kind::user, "", "d"));
  history.insert(item(Kind::user, "", "a"), "");
  history.insert(item(Kind::user, "", "c"), "b");
  EXPECT_EQ(history.id_before("a"), std::nullopt);
  EXPECT_EQ(history.id_before("b"), "a");
  EXPECT_EQ(history.id_before("d"), "c");
  EXPECT_ERROR(history.insert(item(Kind::user, "", "a")), "already has");
  EXPECT_ERROR(history.insert(item(Kind::user, "", "e"), "z"), "no item 'z'");
}

TEST(History, DropsTheOldestItemsButSparesSystemMessages) {
  History history;
  history.insert(item(Kind::system, "Be brief.", "system"));
  for (std::size_t i = 0; i <= History::kMostItems; ++i) history.insert(item(Kind::user, "", std::to_string(i)));
  EXPECT_THAT(history.drop_excess(), ElementsAre("0", "1"));

  history.insert(item(Kind::user, std::string(History::kMostBytes / 2, 'a'), "long"));
  history.insert(item(Kind::user, std::string(History::kMostBytes / 2, 'b'), "last"));
  EXPECT_EQ(history.drop_excess().back(), "long");
  EXPECT_EQ(history.id_before("last"), "system");
}

TEST(History, AwaitsAnAnswerToWordsButNotToACough) {
  History history;
  history.insert(item(Kind::user, "Hello"));
  history.insert(item(Kind::user, ""));
  EXPECT_TRUE(history.awaits_answer());
  history.insert(item(Kind::assistant, "Hi"));
  history.insert(item(Kind::user, ""));
  EXPECT_FALSE(history.awaits_answer());
}

std::vector<std::string> script_of(const Items& items) {
  std::vector<std::string> lines;
  for (const auto& message : chat_messages("Be brief.", items)) {
    lines.push_back(fmt::format("{}{}: {}", message["role"].get<std::string>(),
                                message.contains("tool_calls") ? " calls" : "", message["content"].get<std::string>()));
  }
  return lines;
}

TEST(ChatMessages, AlternateAndEndWithTheUser) {
  EXPECT_THAT(script_of({}), ElementsAre("system: Be brief.", "user: (silence)"));
  EXPECT_THAT(script_of({item(Kind::system, "In French."), item(Kind::assistant, "Bonjour."), item(Kind::user, "Hi."),
                         item(Kind::assistant, ""), item(Kind::user, "Hello?"), item(Kind::system, "Hang up.")}),
              ElementsAre("system: Be brief.\nIn French.", "user: (silence)", "assistant: Bonjour.",
                          "user: Hi.\nHello?\nHang up."));
}

TEST(ChatMessages, JoinACallToTheWordsBeforeIt) {
  EXPECT_THAT(script_of({item(Kind::user, "Time?"), item(Kind::assistant, "A moment."), item(Kind::call, "{}"),
                         item(Kind::result, "noon")}),
              ElementsAre("system: Be brief.", "user: Time?", "assistant calls: A moment.", "tool: noon"));
}

TEST(History, ForgetsNothingForATurnThatIsOnlySupposed) {
  History history;
  history.insert(item(Kind::user, "Hello"));
  const Items supposed = history.supposing_turn("A long story");
  ASSERT_EQ(supposed.size(), 2);
  EXPECT_EQ(supposed[1]->text, "A long story");
  supposed[0]->is_forgotten = true;
  EXPECT_FALSE(history.items().at(0)->is_forgotten);
}

}  // namespace
}  // namespace myna::voice
